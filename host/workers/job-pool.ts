import { shareCores } from "./core-share.js";
import type { Entry } from "./entry-path.js";
import { startProcess, type NodeWorker } from "./launch.js";
import { Rpc } from "./rpc.js";
import { Supervisor, WorkerEnded } from "./supervisor.js";

/** A process that has not heard an interrupt in this long is stuck in a call that never yields. */
const INTERRUPT_MS = 10_000;
const OUTSIDE_SIGNALS = ["SIGKILL", "SIGTERM", "SIGINT", "SIGHUP"];

/** What a pool can ask of its process. */
export interface JobMethods {
  run(job: unknown): Promise<unknown>;
  /** Does what SIGTERM would. It is a message, since on Windows every signal kills. */
  interrupt(): void;
}

export interface PoolMethods {
  ask(question: unknown): unknown;
}

/** A job's process ended before the job did. */
export class JobLost extends Error {
  /** Whether it was ended from outside, so that the job may not be to blame. */
  readonly wasKilled: boolean;

  constructor({ ending }: WorkerEnded) {
    super(`its process ${ending.how}`);
    this.wasKilled = OUTSIDE_SIGNALS.includes(ending.signal ?? "");
  }
}

export interface JobOptions<Question> {
  /** Answers what the job asks. */
  answer?(this: void, question: Question): unknown;
  /** Kills the job's process. */
  signal?: AbortSignal;
  /** Makes `signal` reach the process as SIGTERM would, so that the job can save its work. */
  stopsItself?: boolean;
}

interface JobWorker {
  readonly supervisor: Supervisor<NodeWorker>;
  readonly rpc: Rpc<JobMethods>;
  readonly own: PoolMethods;
}

/**
 * Runs jobs in child processes, which start when needed, serve many jobs and divide the cores. Not
 * on tinypool, which does not tell how a job's process ended, and cannot ask it to save and stop.
 */
export class JobPool<Job, Result, Question = never> {
  readonly #entry: Entry;
  readonly #size: number;
  readonly #underWay = new Set<Promise<unknown>>();
  #idle: JobWorker[] = [];

  /** `entry` calls `serveJobs`. The caller keeps at most `size` jobs under way. */
  constructor(entry: Entry, size: number) {
    this.#entry = entry;
    this.#size = size;
  }

  run(job: Job, options: JobOptions<Question> = {}): Promise<Result> {
    const running = this.#run(job, options);
    this.#underWay.add(running);
    return running.finally(() => this.#underWay.delete(running));
  }

  /** Waits for the jobs under way, and ends the processes. */
  async close(): Promise<void> {
    await Promise.allSettled(this.#underWay);
    await Promise.all(this.#idle.splice(0).map(({ supervisor }) => supervisor.close()));
  }

  async #run(job: Job, { answer, signal, stopsItself }: JobOptions<Question>): Promise<Result> {
    this.#idle = this.#idle.filter(({ supervisor }) => supervisor.isRunning);
    const worker = this.#idle.pop() ?? this.#startWorker();
    const { supervisor, rpc, own } = worker;
    own.ask = (question) => answer?.(question as Question);
    const stop = (): void => {
      if (stopsItself) supervisor.wait(rpc.call("interrupt"), INTERRUPT_MS).catch(() => {});
      else supervisor.kill();
    };
    signal?.addEventListener("abort", stop);
    try {
      return (await supervisor.wait(rpc.call("run", job))) as Result;
    } catch (error) {
      throw error instanceof WorkerEnded ? new JobLost(error) : error;
    } finally {
      signal?.removeEventListener("abort", stop);
      this.#idle.push(worker);
    }
  }

  #startWorker(): JobWorker {
    const options = { env: shareCores(this.#size), sharesGroup: true };
    const supervisor = new Supervisor(() => startProcess(this.#entry, options));
    const own: PoolMethods = { ask() {} };
    return { supervisor, rpc: new Rpc(supervisor.handle.port, own), own };
  }
}
