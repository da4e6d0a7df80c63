import { EnvError, TrainingError, UsageError, messageOf } from "../../../core/errors.js";
import { unpackError } from "../../../vec-env/remote/protocol.js";
import type { ActorOptions } from "../actor-algorithm.js";
import type { ActorCode, ActorRun } from "../transport.js";
import type { ActorWorker, EnvCall, FromWorker } from "./protocol.js";
import { startActorProcess, startActorThread } from "./start-workers.js";

/** Faults with no rollout between them. More mean a bug that no restart will mend. */
const MAX_FAULTS_IN_A_ROW = 3;
/** How long a worker gets to close its envs. */
const CLOSE_MS = 4000;
const WARNING_MS = 20_000;
let hasWarned = false;

export interface SeatSetup {
  readonly run: ActorRun;
  readonly code: ActorCode;
  readonly options: ActorOptions;
  /** With it the workers are threads, and otherwise processes. */
  readonly shared: SharedArrayBuffer | undefined;
  nextSerial(): number;
  /** What a new worker must do to its envs, to be like the old. */
  firstCalls(index: number): EnvCall[];
}

interface OpenCall extends EnvCall {
  resolve(value: unknown): void;
  reject(error: Error): void;
}

/** One actor's place in a run. When its worker is lost, or spent, another takes over. */
export class ActorSeat {
  readonly #setup: SeatSetup;
  readonly #index: number;
  readonly #calls = new Map<number, OpenCall>();
  #worker!: ActorWorker;
  #state: "starting" | "playing" | "waiting" | "leaving" = "starting";
  /** Why the worker was told to leave, if that was not the plan. */
  #fault: Error | undefined;
  #faults = 0;
  #sentVersion = -1;
  #silentMs = 0;
  #nextId = 0;
  #isActive = true;
  #isClosed = false;

  constructor(setup: SeatSetup, index: number) {
    this.#setup = setup;
    this.#index = index;
    this.#start();
  }

  setActive(isActive: boolean): void {
    this.#isActive = isActive;
    this.#holdProgram();
  }

  /** Counts time in which the worker could have sent a rollout. */
  passTime(ms: number): void {
    const limit = this.#setup.options.rolloutTimeout ?? Infinity;
    if (this.#state !== "playing") return;
    this.#silentMs += ms;
    if (limit === Infinity && this.#silentMs > WARNING_MS) warnOfSilence(this.#index);
    if (this.#silentMs <= limit) return;
    this.#fault = this.#describe(`took longer than rolloutTimeout (${limit} ms)`);
    this.#state = "leaving";
    this.#worker.kill();
  }

  /** A call that a lost worker has not answered goes to its successor. */
  call(call: EnvCall): Promise<unknown> {
    return new Promise((resolve, reject) => {
      const id = this.#nextId++;
      if (this.#isClosed) throw stopped();
      if (this.#isReady) this.#worker.send({ type: "call", id, ...call });
      this.#calls.set(id, { ...call, resolve, reject });
      this.#holdProgram();
    });
  }

  async close(reason: Error = stopped()): Promise<void> {
    this.#isClosed = true;
    for (const call of this.#calls.values()) call.reject(reason);
    this.#calls.clear();
    this.setActive(true);
    this.#dismiss();
    await this.#worker.ended;
    this.setActive(false);
  }

  get #isReady(): boolean {
    return this.#state === "playing" || this.#state === "waiting";
  }

  #start(): void {
    const { run, code, shared } = this.#setup;
    const [index, serial] = [this.#index, this.#setup.nextSerial()];
    const worker = (shared ? startActorThread : startActorProcess)((message) => {
      if (worker === this.#worker && !this.#isClosed) this.#receive(message);
    });
    this.#worker = worker;
    this.#state = "starting";
    this.#fault = undefined;
    this.#sentVersion = -1;
    this.#holdProgram();
    void worker.ended.then((how) => this.#replace(how));
    const weights = shared ? undefined : this.#newWeights();
    const calls = this.#setup.firstCalls(index);
    try {
      worker.send({ type: "start", spec: run.spec, code, index, serial, calls, weights, shared });
    } catch (error) {
      this.#giveUp(error as Error);
    }
  }

  #receive(message: FromWorker): void {
    if (message.type === "unroll") return this.#deliver(message.bytes);
    if (message.type === "answer") {
      const call = this.#calls.get(message.id);
      // Its envs are closed, which is no fault of the call's.
      if (message.error && this.#state === "leaving") return;
      this.#calls.delete(message.id);
      this.#holdProgram();
      return message.error
        ? call?.reject(unpackError(message.error))
        : call?.resolve(message.value);
    }
    if (this.#state === "leaving") return;
    if (message.type === "ready") {
      this.#state = "playing";
      this.#silentMs = 0;
      for (const [id, { method, args }] of this.#calls) {
        this.#worker.send({ type: "call", id, method, args });
      }
      return;
    }
    if (message.type === "failed") {
      const error = unpackError(message.error);
      if (!this.#setup.options.restart || error instanceof TrainingError)
        return this.#giveUp(error);
      this.#fault = this.#describe(`failed: ${error.message.replace(/\.$/, "")}`, error);
    }
    this.#dismiss();
  }

  #deliver(bytes: Uint8Array): void {
    const worker = this.#worker;
    let room: Promise<void>;
    try {
      room = this.#setup.run.deliver(bytes);
    } catch (error) {
      return this.#giveUp(new TrainingError(`${messageOf(error)} Mend the env.`, { cause: error }));
    }
    this.#faults = this.#silentMs = 0;
    if (this.#setup.shared || this.#state !== "playing") return;
    this.#state = "waiting";
    void room.then(() => {
      if (worker !== this.#worker || this.#state !== "waiting") return;
      this.#state = "playing";
      worker.send({ type: "go", weights: this.#newWeights() });
    });
  }

  #newWeights(): Uint8Array | undefined {
    const { run } = this.#setup;
    if (this.#sentVersion === run.version) return undefined;
    this.#sentVersion = run.version;
    return run.weights();
  }

  #dismiss(): void {
    if (this.#state === "leaving") return;
    const worker = this.#worker;
    this.#state = "leaving";
    worker.send({ type: "stop" });
    const timer = setTimeout(() => worker.kill(), CLOSE_MS).unref();
    void worker.ended.then(() => clearTimeout(timer));
  }

  /** Only once the old worker has gone, since its envs may hold a port, a file or much memory. */
  #replace(how: string): void {
    const fault = this.#state === "leaving" ? this.#fault : this.#describe(how);
    this.#state = "leaving";
    if (this.#isClosed) return;
    if (fault) this.#setup.run.noteLoss(fault.message);
    if (!fault || ++this.#faults <= MAX_FAULTS_IN_A_ROW) return this.#start();
    const advice = `That makes ${this.#faults} in a row without a rollout, so it was not replaced.`;
    this.#giveUp(new EnvError(`${fault.message} ${advice}`, { cause: fault.cause }));
  }

  #giveUp(error: Error): void {
    this.#setup.run.fail(error);
    void this.close(error);
  }

  #describe(what: string, cause?: Error): EnvError {
    return new EnvError(`Worker ${this.#index} ${what}.`, cause && { cause });
  }

  #holdProgram(): void {
    this.#worker.setAwaited(this.#isActive || this.#calls.size > 0);
  }
}

function warnOfSilence(index: number): void {
  if (hasWarned) return;
  hasWarned = true;
  process.emitWarning(
    `Worker ${index} has sent no rollout for ${WARNING_MS / 1000} s, and is still waited for. If ` +
      `its envs are not just slow, look for an endless loop, or set rolloutTimeout.`,
    "Waiting",
  );
}

function stopped(): UsageError {
  return new UsageError("The workers were stopped before their envs could answer.");
}
