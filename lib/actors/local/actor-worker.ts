import { EnvError, TrainingError, UsageError, messageOf } from "../../../core/errors.js";
import { startProcess, startThread, type NodeWorker } from "../../../host/workers/launch.js";
import { Rpc } from "../../../host/workers/rpc.js";
import { MAX_FAULTS_IN_A_ROW, Supervisor } from "../../../host/workers/supervisor.js";
import { emitWarning } from "../../../host/platform.js";
import type { ActorOptions } from "../options.js";
import type { ActorCode, ActorRun } from "../transport.js";
import type { ActorMethods, EnvCall, LearnerMethods } from "./protocol.js";

const WARNING_MS = 20_000;
let hasWarned = false;

export interface WorkerSetup {
  readonly run: ActorRun;
  readonly code: ActorCode;
  readonly options: ActorOptions;
  /** With it the workers are threads, and otherwise processes. */
  readonly shared: SharedArrayBuffer | undefined;
  nextSerial(): number;
  /** What a new worker must do to its envs, to be like the old. */
  firstCalls(index: number): EnvCall[];
}

interface PendingCall {
  readonly call: EnvCall;
  resolve(this: void, value: unknown): void;
  reject(this: void, error: Error): void;
}

/** One actor on this machine. When its worker is lost, or due to be recycled, another takes over. */
export class ActorWorker {
  readonly #setup: WorkerSetup;
  readonly #index: number;
  readonly #supervisor: Supervisor<NodeWorker>;
  readonly #pending = new Set<PendingCall>();
  #rpc!: Rpc<ActorMethods>;
  /** A worker is "waiting" while the learner's queue has no room. */
  #state: "starting" | "playing" | "waiting" = "starting";
  #sentVersion = -1;
  #silentMs = 0;
  #isActive = true;

  constructor(setup: WorkerSetup, index: number) {
    this.#setup = setup;
    this.#index = index;
    const start = setup.shared ? startThread : startProcess;
    this.#supervisor = new Supervisor(
      () => start("#dist/lib/actors/local/actor-entry.js"),
      () => this.#rpc.call("stop"),
    );
    this.#updateKeepAlive();
    this.#keepPlaying().catch((error: Error) => this.#giveUp(error));
  }

  setActive(isActive: boolean): void {
    this.#isActive = isActive;
    this.#updateKeepAlive();
  }

  /** Counts time in which the worker could have sent a rollout. */
  passTime(ms: number): void {
    const limit = this.#setup.options.rolloutTimeout ?? Infinity;
    if (this.#state !== "playing" || !this.#supervisor.isRunning) return;
    this.#silentMs += ms;
    if (limit === Infinity && this.#silentMs > WARNING_MS) warnOfSilence(this.#index);
    if (this.#silentMs > limit) this.#supervisor.kill("timeout");
  }

  /** A call that a lost worker has not answered goes to its successor. */
  call(call: EnvCall): Promise<unknown> {
    if (this.#supervisor.isClosed) return Promise.reject(stopped());
    let pending: PendingCall;
    return new Promise((resolve, reject) => {
      this.#pending.add((pending = { call, resolve, reject }));
      this.#updateKeepAlive();
      if (this.#state !== "starting" && this.#supervisor.isRunning) void this.#send(pending);
    }).finally(() => this.#updateKeepAlive());
  }

  async close(reason: Error = stopped()): Promise<void> {
    for (const { reject } of this.#pending) reject(reason);
    this.#pending.clear();
    await this.#supervisor.close();
  }

  async #keepPlaying(): Promise<void> {
    const supervisor = this.#supervisor;
    for (; ; await supervisor.restart()) {
      const fault = await this.#play();
      if (supervisor.isClosed) return;
      if (!fault) continue;
      // Only when the worker has gone is it certain which of its rollouts have arrived.
      await supervisor.stop();
      this.#setup.run.noteLoss(fault.message);
      if (supervisor.noteFault()) continue;
      const advice = `That makes ${MAX_FAULTS_IN_A_ROW + 1} in a row without a rollout, so it was not replaced.`;
      throw new EnvError(`${fault.message} ${advice}`, { cause: fault.cause });
    }
  }

  /** Plays on the current worker. Gives the fault that ended that, or throws one that ends the run. */
  async #play(): Promise<EnvError | undefined> {
    const { run, code, options, shared } = this.#setup;
    const index = this.#index;
    const describe = (what: string, cause?: Error): EnvError =>
      new EnvError(`Worker ${index} ${what.replace(/\.$/, "")}.`, cause && { cause });
    this.#state = "starting";
    this.#sentVersion = -1;
    this.#rpc = new Rpc(this.#supervisor.handle.port, {
      ready: () => this.#begin(),
      deliver: (unroll) => this.#deliver(unroll),
    } satisfies LearnerMethods);

    const start = { spec: run.spec, code, index, serial: this.#setup.nextSerial(), shared };
    const [calls, weights] = [this.#setup.firstCalls(index), this.#newWeights()];
    const playing = this.#rpc.call("play", { ...start, calls, weights });
    try {
      const ended = await Promise.race([playing, this.#supervisor.ended]);
      if (ended?.reason !== "timeout") return ended ? describe(ended.message) : undefined;
      return describe(`took longer than rolloutTimeout (${options.rolloutTimeout} ms)`);
    } catch (error) {
      if (!options.restart || error instanceof TrainingError) throw error;
      return describe(`failed: ${messageOf(error)}`, error as Error);
    }
  }

  #begin(): void {
    if (!this.#supervisor.isRunning) return;
    this.#state = "playing";
    this.#silentMs = 0;
    for (const pending of this.#pending) void this.#send(pending);
  }

  async #send(pending: PendingCall): Promise<void> {
    try {
      pending.resolve(await this.#rpc.call("callEnvs", pending.call));
    } catch (error) {
      // The envs of a worker that is being stopped are closed, which is no fault of the call's.
      if (!this.#supervisor.isRunning) return;
      pending.reject(error as Error);
    }
    this.#pending.delete(pending);
  }

  async #deliver(unroll: Uint8Array): Promise<Uint8Array | undefined> {
    const rpc = this.#rpc;
    if (this.#supervisor.isClosed) return undefined;
    let room: Promise<void>;
    try {
      room = this.#setup.run.deliver(unroll);
    } catch (cause) {
      return void this.#giveUp(new TrainingError(`${messageOf(cause)} Mend the env.`, { cause }));
    }
    this.#supervisor.noteProgress();
    this.#silentMs = 0;
    if (this.#setup.shared) return undefined;
    this.#state = "waiting";
    await room;
    if (rpc !== this.#rpc || !this.#supervisor.isRunning) return undefined;
    this.#state = "playing";
    return this.#newWeights();
  }

  #newWeights(): Uint8Array | undefined {
    const { run, shared } = this.#setup;
    if (shared || this.#sentVersion === run.version) return undefined;
    this.#sentVersion = run.version;
    return run.weights();
  }

  #giveUp(error: Error): void {
    if (this.#supervisor.isClosed) return;
    this.#setup.run.fail(error);
    void this.close(error);
  }

  #updateKeepAlive(): void {
    this.#supervisor.keepAlive(this.#isActive || this.#pending.size > 0);
  }
}

function warnOfSilence(index: number): void {
  if (hasWarned) return;
  hasWarned = true;
  emitWarning(
    `Worker ${index} has sent no rollout for ${WARNING_MS / 1000} s, and is still waited for. If ` +
      `its envs are not just slow, look for an endless loop, or set rolloutTimeout.`,
    "Waiting",
  );
}

function stopped(): UsageError {
  return new UsageError("The workers were stopped before their envs could answer.");
}
