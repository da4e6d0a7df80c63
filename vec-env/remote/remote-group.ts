import { OptionError, UsageError, isThenable, messageOf, spaceFromJson } from "../../core/index.js";
import type { Channel } from "../../host/channels/channel.js";
import type { NodeWorker } from "../../host/workers/launch.js";
import { unpackError } from "../../host/workers/packed-error.js";
import { Supervisor, type WorkerEnded } from "../../host/workers/supervisor.js";
import type { Awaitable } from "../env.js";
import type { Call, Command, CommandResult, EnvGroup, GroupInfos } from "../stepping/env-group.js";
import type { EnvKind } from "../stepping/env-kind.js";
import { envError } from "../stepping/env-results.js";
import { checkSameSpec } from "../stepping/local-group.js";
import { StepBuffers } from "../stepping/step-buffers.js";
import type { Opened, Opening, Reply, Request } from "./protocol.js";

/** How long close() waits for a call in progress. */
const FINISH_MS = 1000;

/** Envs in one worker. Once the worker has gone, every call rejects with the reason. */
export class RemoteGroup implements EnvGroup {
  readonly first: number;
  readonly supervisor: Supervisor<NodeWorker>;
  /** Set by `open`. */
  buffers!: StepBuffers;
  kinds: readonly EnvKind[] = [];

  readonly #opening: Opening;
  readonly #stepTimeout: number;
  /** The answer that the worker owes, or gave last. */
  #answer: Promise<unknown> | undefined;
  #isOpen = false;
  #fault: Error | undefined;

  constructor(launch: () => NodeWorker, opening: Opening, stepTimeout: number) {
    this.first = opening.first;
    this.#opening = opening;
    this.#stepTimeout = stepTimeout;
    this.supervisor = new Supervisor(launch, () => this.#closeEnvs());
  }

  /** Has a new worker make its envs. */
  async open(): Promise<void> {
    this.#isOpen = false;
    this.#fault = undefined;
    const opened = (await this.#request(this.#opening, "its set-up", Infinity)) as Opened;
    this.#isOpen = true;
    const { maskSize, memory } = opened;
    const observationSpace = spaceFromJson(opened.observationSpace);
    const actionSpace = spaceFromJson(opened.actionSpace);
    const spec = { observationSpace, actionSpace, maskSize };
    if (this.buffers) checkSameSpec(this.buffers.spec, this.first, spec, this.first);
    this.buffers = new StepBuffers(spec, this.#opening.recipes.length, memory && (() => memory));
    this.kinds = opened.kinds;
    this.#channel.attach(this.buffers.actionBytes, this.buffers.resultBytes);
  }

  startStep(): void {
    if (this.supervisor.isRunning) this.#channel.send(undefined, true);
  }

  finishStep(mayBlock: boolean): Awaitable<GroupInfos> {
    if (!this.supervisor.isRunning) return this.#refuse("step()");
    return this.#receive("step()", mayBlock, this.#stepTimeout) as Awaitable<GroupInfos>;
  }

  async run<Name extends Command>(
    command: Name,
    calls: Call<Name>[],
  ): Promise<CommandResult<Name>[]> {
    if (!this.supervisor.isRunning) return this.#refuse(`${command}()`);
    const limit = command === "reset" ? this.#stepTimeout : Infinity;
    const results = await this.#request({ command, calls }, `${command}()`, limit);
    return results as CommandResult<Name>[];
  }

  close(): Promise<void> {
    return this.supervisor.close();
  }

  get #channel(): Channel<Request, Reply> {
    return this.supervisor.handle.channel as Channel<Request, Reply>;
  }

  async #closeEnvs(): Promise<void> {
    // The two ends take turns, so a call in progress must end first.
    const answered = Promise.allSettled([this.#answer]);
    await this.supervisor.wait(answered, FINISH_MS);
    if (!this.#isOpen) return;
    const calls = this.#opening.recipes.map((_, row): Call => ({ row, args: [] }));
    await this.#request({ command: "close", calls }, "close()", Infinity);
  }

  #request(request: Request, call: string, limit: number): unknown {
    try {
      this.#channel.send(request, false);
    } catch (error) {
      throw new OptionError(
        `A worker can be sent only plain data, for ${call}: ${messageOf(error)}`,
      );
    }
    return this.#receive(call, false, limit);
  }

  #receive(call: string, mayBlock: boolean, limit: number): unknown {
    const reply = this.#channel.receive(mayBlock);
    if (!isThenable(reply)) return valueOf(reply);
    return (this.#answer = this.supervisor
      .wait(reply, limit)
      .then(valueOf, (ended: WorkerEnded) => {
        throw (this.#fault ??= this.#describe(ended, call));
      }));
  }

  async #refuse(call: string): Promise<never> {
    if (this.supervisor.isClosed) {
      throw new UsageError(`The envs were closed before ${call} could run.`);
    }
    const ended = await this.supervisor.ended;
    throw (this.#fault ??= this.#describe(ended));
  }

  /** `call` is the one that the worker was answering as it ended. */
  #describe({ ending, reason, cause }: WorkerEnded, call?: string): Error {
    if (reason === "stop")
      return new UsageError(`The VecEnv was closed${call ? ` during ${call}` : ""}.`);
    const { row, how } = ending;
    const count = this.#opening.recipes.length;
    const envIndex = row !== undefined || count === 1 ? this.first + (row ?? 0) : undefined;
    const who =
      envIndex === undefined
        ? `envs ${this.first} to ${this.first + count - 1}`
        : `env ${envIndex}`;
    const what =
      reason === "timeout"
        ? `was stopped, since ${call} took longer than stepTimeout (${this.#stepTimeout} ms)`
        : `${how}${call ? ` in ${call}` : ""}${cause ? `: ${cause.message}` : ""}`;
    return envError(`The worker of ${who} ${what}.`, envIndex, cause);
  }
}

function valueOf(reply: Reply | undefined): unknown {
  return reply && "error" in reply ? Promise.reject(unpackError(reply.error)) : reply?.value;
}
