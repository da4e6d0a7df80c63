import { OptionError, UsageError, messageOf } from "../../core/errors.js";
import { spaceFromJson } from "../../core/spaces/index.js";
import { isThenable } from "../../core/and-then.js";
import type { Call, Command, CommandResult, EnvGroup, GroupInfos } from "../stepping/env-group.js";
import { envError } from "../stepping/env-results.js";
import type { Awaitable } from "../env.js";
import type { EnvKind } from "../stepping/env-kind.js";
import { StepBuffers } from "../stepping/step-buffers.js";
import { unpackError } from "./protocol.js";
import type { Opened, Opening, Reply, Request, Trace, WorkerHandle } from "./protocol.js";

/** How long close() waits for a call in progress, and then for the envs' own close(). */
const FINISH_MS = 1000;
const CLOSE_MS = 4000;
/** If this thread was busy when a time limit passed, the answer may be waiting to be read. */
const LATE_MS = 25;

/** Envs in one worker. Once the worker has gone, every call rejects with the reason. */
export class RemoteGroup implements EnvGroup {
  readonly first: number;
  /** Set by `open`. */
  buffers!: StepBuffers;
  kinds: readonly EnvKind[] = [];

  readonly #opening: Opening;
  readonly #worker: WorkerHandle;
  readonly #stepTimeout: number;
  /** The call that the worker is answering, or answered last. */
  #call = "its set-up";
  #answer: Promise<unknown> | undefined;
  #rejectAnswer: ((error: Error) => void) | undefined;
  #hasTimedOut = false;
  #isClosing = false;
  #fault: Error | undefined;

  constructor(worker: WorkerHandle, opening: Opening, stepTimeout: number) {
    this.first = opening.first;
    this.#opening = opening;
    this.#worker = worker;
    this.#stepTimeout = stepTimeout;
    void worker.ended.then((ending) => {
      this.#fault = this.#describeEnding(ending);
      this.#rejectAnswer?.(this.#fault);
    });
  }

  get isDead(): boolean {
    return this.#fault !== undefined;
  }

  /** Has the worker make its envs. */
  async open(): Promise<void> {
    const opened = (await this.#request(this.#opening, "its set-up", Infinity)) as Opened;
    const { maskSize, memory } = opened;
    const observationSpace = spaceFromJson(opened.observationSpace);
    const actionSpace = spaceFromJson(opened.actionSpace);
    const spec = { observationSpace, actionSpace, maskSize };
    this.buffers = new StepBuffers(spec, this.#opening.recipes.length, memory && (() => memory));
    this.kinds = opened.kinds;
    this.#worker.channel.attach(this.buffers.actionBytes, this.buffers.resultBytes);
  }

  startStep(): void {
    if (!this.#fault && !this.#isClosing) this.#worker.channel.send(undefined, true);
  }

  finishStep(mayBlock: boolean): Awaitable<GroupInfos> {
    if (this.#isClosing) return Promise.reject(closedBefore("step"));
    return this.#receive("step()", mayBlock, this.#stepTimeout) as Awaitable<GroupInfos>;
  }

  async run<Name extends Command>(
    command: Name,
    calls: Call<Name>[],
  ): Promise<CommandResult<Name>[]> {
    if (this.#isClosing) throw closedBefore(command);
    const limit = command === "reset" ? this.#stepTimeout : Infinity;
    const results = await this.#request({ command, calls }, `${command}()`, limit);
    return results as CommandResult<Name>[];
  }

  /** Closes the envs and ends the worker, by force if it does not answer in time. */
  async close(): Promise<void> {
    const wasClosing = this.#isClosing;
    this.#isClosing = true;
    if (wasClosing) return void (await this.#worker.ended);

    let timer = setTimeout(() => this.#worker.kill(), FINISH_MS);
    await this.#answer?.catch(() => {});
    clearTimeout(timer);
    timer = setTimeout(() => this.#worker.kill(), CLOSE_MS);
    try {
      const rows = Array.from({ length: this.buffers?.count ?? 0 }, (_, row) => row);
      const calls = rows.map((row): Call => ({ row, args: [] }));
      if (calls.length > 0) await this.#request({ command: "close", calls }, "close()", Infinity);
    } catch (error) {
      // A worker that has gone is as closed as can be. An env's own error is worth knowing.
      if (error !== this.#fault) throw error;
    } finally {
      this.#worker.setAwaited(true);
      this.#worker.release();
      await this.#worker.ended;
      this.#worker.setAwaited(false);
      clearTimeout(timer);
    }
  }

  #request(request: Request, call: string, limit: number): unknown {
    try {
      if (!this.#fault) this.#worker.channel.send(request, false);
    } catch (error) {
      throw new OptionError(
        `A worker can be sent only plain data, for ${call}: ${messageOf(error)}`,
      );
    }
    return this.#receive(call, false, limit);
  }

  #receive(call: string, mayBlock: boolean, limit: number): unknown {
    if (this.#fault) return Promise.reject(this.#fault);
    this.#call = call;
    const reply = this.#worker.channel.receive(mayBlock);
    if (isThenable(reply)) return (this.#answer = this.#await(reply, limit));
    return reply && "error" in reply ? Promise.reject(unpackError(reply.error)) : reply?.value;
  }

  #await(reply: Promise<Reply | undefined>, limit: number): Promise<unknown> {
    let timer: NodeJS.Timeout | undefined;
    const giveUp = (): void => {
      this.#hasTimedOut = true;
      this.#worker.kill();
    };
    if (limit !== Infinity) timer = setTimeout(() => (timer = setTimeout(giveUp, LATE_MS)), limit);
    this.#worker.setAwaited(true);

    return new Promise((resolve, reject) => {
      const stopWaiting = (): void => {
        clearTimeout(timer);
        this.#worker.setAwaited(false);
        this.#rejectAnswer = undefined;
      };
      this.#rejectAnswer = (error) => {
        stopWaiting();
        reject(error);
      };
      void reply.then((message) => {
        if (this.#hasTimedOut) return;
        stopWaiting();
        if (message && "error" in message) reject(unpackError(message.error));
        else resolve(message?.value);
      });
    });
  }

  #describeEnding({ how, row, error }: Trace & { how: string }): Error {
    if (this.#isClosing) return new UsageError(`The VecEnv was closed during ${this.#call}.`);
    const count = this.#opening.recipes.length;
    const envIndex = row !== undefined || count === 1 ? this.first + (row ?? 0) : undefined;
    const who =
      envIndex === undefined
        ? `envs ${this.first} to ${this.first + count - 1}`
        : `env ${envIndex}`;
    const cause = error && unpackError(error);
    const what = this.#hasTimedOut
      ? `was stopped, since ${this.#call} took longer than stepTimeout (${this.#stepTimeout} ms)`
      : `${how}${this.#rejectAnswer ? ` in ${this.#call}` : ""}${cause ? `: ${cause.message}` : ""}`;
    return envError(`The worker of ${who} ${what}.`, envIndex, cause);
  }
}

function closedBefore(call: string): UsageError {
  return new UsageError(`The envs were closed before ${call}() could run.`);
}
