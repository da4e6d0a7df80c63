import { UsageError } from "../../core/errors.js";
import { unpackError, type PackedError } from "./packed-error.js";

/** Faults with no progress between them. More mean a bug that no restart will mend. */
export const MAX_FAULTS_IN_A_ROW = 3;
/** How long a worker gets to close its envs and exit, before it is killed. */
const STOP_MS = 4000;
/** If this thread was busy when a time limit passed, the answer may be waiting to be read. */
const LATE_MS = 25;

/** What is known of how a worker ended. */
export interface Ending {
  /** Ends the sentence "The worker …", as in "exited with code 1". */
  how: string;
  signal?: string;
  /** The row of the env that was running. */
  row?: number;
  error?: PackedError;
}

/** A running process or thread, as launch.ts starts them. */
export interface WorkerHandle {
  readonly ended: Promise<Ending>;
  /** Whether the worker keeps the program running. */
  keepAlive(this: void, keepsAlive: boolean): void;
  /** Lets an idle worker end by itself, with its output flushed. */
  release(this: void): void;
  /** Ends the worker, whatever it is doing. */
  kill(this: void): void;
}

/** A worker ended before it had answered. */
export class WorkerEnded extends Error {
  declare readonly cause: Error | undefined;

  constructor(
    readonly ending: Ending,
    /** Why the supervisor ended it, if it did. */
    readonly reason: "timeout" | "stop" | "kill" | undefined,
  ) {
    const cause = ending.error && unpackError(ending.error);
    super(`${ending.how}${cause ? `: ${cause.message}` : ""}`, cause && { cause });
  }
}

/**
 * Looks after one worker at a time, for VecEnvs, actors, jobs and Python alike. It turns the
 * worker's death into errors, enforces time limits, stops it and starts its successors. The worker
 * keeps the program running only while something waits for it.
 */
export class Supervisor<Handle extends WorkerHandle> {
  /** The current worker. */
  handle!: Handle;
  /** Resolves when the current worker has gone. */
  ended!: Promise<WorkerEnded>;
  /** Set from then on. */
  ending: WorkerEnded | undefined;
  /** Whether it will start no more workers. */
  isClosed = false;

  readonly #launch: () => Handle;
  readonly #cleanUp: (() => Promise<unknown>) | undefined;
  readonly #pending = new Set<(error: Error) => void>();
  #reason: WorkerEnded["reason"];
  #isKilled = false;
  #stopping: Promise<void> | undefined;
  #isWanted = false;
  #faults = 0;

  /** `cleanUp` asks a worker that is being stopped to close what it holds. */
  constructor(launch: () => Handle, cleanUp?: () => Promise<unknown>) {
    this.#launch = launch;
    this.#cleanUp = cleanUp;
    this.#start();
  }

  /** Whether the worker can take requests: it has not ended, and nothing is ending it. */
  get isRunning(): boolean {
    return !this.ending && !this.#reason;
  }

  /**
   * Settles as `answer` does, or rejects with a WorkerEnded if the worker ends first. After
   * `timeoutMs` the worker is killed.
   */
  wait<Value>(answer: Promise<Value>, timeoutMs = Infinity): Promise<Value> {
    return new Promise((resolve, reject) => {
      if (this.ending) return reject(this.ending);
      let timer: ReturnType<typeof setTimeout> | undefined;
      if (timeoutMs !== Infinity) {
        const giveUp = (): void => this.kill("timeout");
        timer = setTimeout(() => (timer = setTimeout(giveUp, LATE_MS)), timeoutMs);
      }
      const finish = (): void => {
        clearTimeout(timer);
        if (this.#pending.delete(fail)) this.#updateKeepAlive();
      };
      const fail = (error: Error): void => {
        finish();
        reject(error);
      };
      this.#pending.add(fail);
      this.#updateKeepAlive();
      // The answer of a killed worker is dropped, so that its caller learns that it has gone.
      answer.then(
        (value) => {
          if (this.#isKilled) return;
          finish();
          resolve(value);
        },
        (error: Error) => this.#isKilled || fail(error),
      );
    });
  }

  /** Makes this worker and its successors keep the program running, even with nothing pending. */
  keepAlive(isWanted: boolean): void {
    this.#isWanted = isWanted;
    this.#updateKeepAlive();
  }

  /** Ends the worker by force. */
  kill(reason: "timeout" | "kill" = "kill"): void {
    if (this.ending || this.#isKilled) return;
    this.#reason ??= reason;
    this.#isKilled = true;
    this.#updateKeepAlive();
    this.handle.kill();
  }

  /** Lets the worker clean up and exit, and kills it if that takes too long. */
  stop(): Promise<void> {
    // Only the first caller hears of an error in cleaning up.
    return this.#stopping?.catch(() => {}) ?? (this.#stopping = this.#stop());
  }

  /** The old worker ends first, since its envs may hold a port, a file or much memory. */
  async restart(): Promise<void> {
    await this.stop().catch(() => {});
    if (this.isClosed) throw new UsageError("The envs were closed while a worker restarted.");
    this.#start();
  }

  /** Stops the worker for good. */
  close(): Promise<void> {
    this.isClosed = true;
    return this.stop();
  }

  /** Counts a fault, and tells whether a restart is still worth trying. */
  noteFault(): boolean {
    if (++this.#faults <= MAX_FAULTS_IN_A_ROW) return true;
    this.#faults = 0;
    return false;
  }

  /** Forgives the faults so far. */
  noteProgress(): void {
    this.#faults = 0;
  }

  #start(): void {
    this.handle = this.#launch();
    this.ending = this.#reason = this.#stopping = undefined;
    this.#isKilled = false;
    this.ended = this.handle.ended.then((ending) => {
      const error = (this.ending = new WorkerEnded(ending, this.#reason));
      for (const fail of this.#pending) fail(error);
      this.#updateKeepAlive();
      return error;
    });
    this.#updateKeepAlive();
  }

  async #stop(): Promise<void> {
    const mayCleanUp = this.isRunning;
    this.#reason ??= "stop";
    this.#updateKeepAlive();
    const timer = setTimeout(() => this.kill(), STOP_MS);
    try {
      if (mayCleanUp && this.#cleanUp) await this.wait(this.#cleanUp());
    } catch (error) {
      // A worker that has gone is as stopped as can be. An env's own error is worth knowing.
      if (!this.ending) throw error;
    } finally {
      this.handle.release();
      await this.ended;
      clearTimeout(timer);
    }
  }

  #updateKeepAlive(): void {
    const isNeeded = this.#isWanted || this.#pending.size > 0 || this.#reason !== undefined;
    this.handle.keepAlive(isNeeded && !this.ending);
  }
}
