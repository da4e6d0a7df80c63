import type { ChildProcess } from "node:child_process";
import { pathToFileURL } from "node:url";
import { Tinypool } from "tinypool";
import { UsageError } from "../../core/errors.js";
import { shareCores } from "../workers/core-share.js";
import { entryPath } from "../workers/entry-path.js";
import type { Entry } from "../workers/entry-path.js";
import { inheritedOptions } from "../workers/exec-argv.js";
import {
  isJobMessage,
  PARENT_VARIABLE,
  STOP,
  type JobEnding,
  type JobMessage,
} from "./protocol.js";

/** The longest that a timer can wait. */
export const NEVER_MS = 2 ** 31 - 1;

/** A process that has not heard a request to stop in this long is stuck in a call that never yields. */
const DEAF_MS = 10_000;
const REPEAT_MS = 100;

/** Stops a script that is also its own job's module from starting workers without end. */
export function checkNotInJob(owner: string): void {
  if (process.env[PARENT_VARIABLE] !== String(process.ppid)) return;
  throw new UsageError(
    `${owner} was called inside a worker, as happens when the objective's module is also the ` +
      `script that searches. Move the objective to a file of its own.`,
  );
}

/** A job's process ended before the job did. */
export class WorkerEnded extends Error {
  /** Whether it was ended from outside, so that the job may not be to blame. */
  readonly wasKilled: boolean;

  constructor({ exitCode, signalCode }: ChildProcess) {
    const ending = signalCode ? `was killed by ${signalCode}` : `exited with code ${exitCode}`;
    super(`its process ${ending}`);
    this.wasKilled = ["SIGKILL", "SIGTERM", "SIGINT", "SIGHUP"].includes(signalCode ?? "");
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

/**
 * Runs jobs in child processes, which start when needed, serve many jobs and divide the cores. Each
 * has a tinypool of its own, since a shared one does not say which process has a job, or how it ended.
 */
export class JobPool<Job, Result, Question = never> {
  readonly #entry: string;
  readonly #size: number;
  readonly #idle: Tinypool[] = [];
  readonly #underWay = new Set<Promise<unknown>>();

  /** `entry` exports `serveJobs(...)`. The caller keeps at most `size` jobs under way. */
  constructor(entry: Entry, size: number) {
    this.#entry = pathToFileURL(entryPath(entry)).href;
    this.#size = size;
  }

  async run(job: Job, options: JobOptions<Question> = {}): Promise<Result> {
    const running = this.#runOn(this.#idle.pop() ?? this.#makeWorker(), job, options);
    this.#underWay.add(running);
    const ending = await running.finally(() => this.#underWay.delete(running));
    if ("error" in ending) throw new Error(ending.error);
    return ending.result;
  }

  /** Waits for the jobs under way, and ends the processes. */
  async close(): Promise<void> {
    await Promise.allSettled(this.#underWay);
    await Promise.all(this.#idle.splice(0).map((worker) => worker.destroy()));
  }

  #makeWorker(): Tinypool {
    const worker = new Tinypool({
      filename: this.#entry,
      runtime: "child_process",
      serialization: "advanced",
      minThreads: 0,
      maxThreads: 1,
      idleTimeout: NEVER_MS,
      env: { ...shareCores(this.#size), [PARENT_VARIABLE]: String(process.pid) },
      execArgv: inheritedOptions(process.execArgv),
    });
    // A process that ends between jobs is replaced by the next one.
    return worker.on("error", () => {});
  }

  async #runOn(
    worker: Tinypool,
    job: Job,
    { answer, signal, stopsItself }: JobOptions<Question>,
  ): Promise<JobEnding<Result>> {
    const running = worker.run(job) as Promise<JobEnding<Result>>;
    const child = (worker.threads[0] as unknown as { process: ChildProcess }).process;
    const stop = (): unknown => (stopsItself ? askToStop(child) : child.kill("SIGKILL"));
    const reply = async ({ jobMessageId, content }: JobMessage): Promise<void> => {
      const message = { jobMessageId, content: await answer?.(content as Question) };
      // A process that has gone needs no answer.
      child.send(message, () => {});
    };
    const listen = (message: unknown): unknown => isJobMessage(message) && reply(message);
    let onExit = (): void => {};
    const exited = new Promise<void>((resolve) => child.on("exit", (onExit = () => resolve())));
    child.on("message", listen);
    signal?.addEventListener("abort", stop);
    try {
      // Tinypool rejects a job whose process is ending, and forgets one whose process ends as it starts.
      const settled = running.catch(() => (child.pid ? exited : undefined));
      const ending = await Promise.race([settled, exited]);
      if (!ending) throw new WorkerEnded(child);
      if (child.killed) await exited;
      this.#idle.push(worker);
      return ending;
    } finally {
      child.off("message", listen).off("exit", onExit);
      signal?.removeEventListener("abort", stop);
    }
  }
}

/** By a message, since on Windows every signal kills. It is repeated for a process that is starting. */
function askToStop(child: ChildProcess): void {
  const ask = (): unknown => child.send(STOP, () => {});
  const asking = setInterval(ask, REPEAT_MS);
  const patience = setTimeout(() => child.kill("SIGKILL"), DEAF_MS);
  const cease = (): void => {
    clearInterval(asking);
    clearTimeout(patience);
  };
  child.on("message", (message) => message === STOP && cease()).once("exit", cease);
  ask();
}
