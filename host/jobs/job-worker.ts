import { Worker } from "node:worker_threads";
import { messageOf } from "../../core/errors.js";
import { entryPath } from "../workers/entry-path.js";
import { isJobMessage, PARENT_VARIABLE, STOP, type JobEnding } from "./protocol.js";

const awaitingAnswers = new Map<number, (answer: unknown) => void>();
let nAsked = 0;

/** Makes this process a JobPool's worker. Its entry file exports the result as its default. */
export function serveJobs<Job, Result>(
  work: (job: Job) => Promise<Result>,
): (job: Job) => Promise<JobEnding<Result>> {
  // Ctrl-C reaches every process of the terminal. Stopping is the pool's decision.
  process.on("SIGINT", () => {});
  process.on("disconnect", () => process.exit(1));
  process.on("message", (message) => {
    if (message === STOP) return stop();
    if (!isJobMessage(message)) return;
    awaitingAnswers.get(message.jobMessageId)?.(message.content);
    awaitingAnswers.delete(message.jobMessageId);
  });
  const watchdog = entryPath("#dist/host/jobs/orphan-watch-entry.js");
  const parent = Number(process.env[PARENT_VARIABLE]);
  new Worker(watchdog, { workerData: parent, execArgv: [], env: {} }).unref();

  return (job) =>
    work(job).then(
      (result) => ({ result }),
      (error: unknown) => ({ error: messageOf(error) }),
    );
}

/** Does what SIGTERM would: tells those that listen for it, or else ends the process. */
function stop(): void {
  process.send!(STOP, undefined, undefined, () => {});
  if (!process.emit("SIGTERM", "SIGTERM")) process.exit(1);
}

/** Puts a question to the `answer` function of the running job. */
export function ask<Question>(content: Question): Promise<unknown> {
  return new Promise((resolve) => {
    awaitingAnswers.set(nAsked, resolve);
    process.send!({ jobMessageId: nAsked++, content }, undefined, undefined, () => {});
  });
}
