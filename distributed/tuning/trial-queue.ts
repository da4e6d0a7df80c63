import { Queue } from "bullmq";
import type { TrialTask } from "../../tuning/running/trial-runner.js";
import type { HostedRun } from "../hosted-run.js";
import { lease } from "../run-keys.js";
import { QUEUE, lockKeys, queueKeys } from "./trial-messages.js";

/** Keeps BullMQ's queue in step with the trials that wait for a worker, whatever Redis forgets. */
export class TrialQueue {
  readonly #run: HostedRun;
  readonly #queue: Queue<TrialTask>;
  /** The jobs that Redis may hold. */
  readonly #jobIds = new Set<string>();

  constructor(run: HostedRun) {
    this.#run = run;
    this.#queue = new Queue(QUEUE, {
      connection: run.connection.client,
      prefix: run.keys.prefix,
      skipVersionCheck: true,
      defaultJobOptions: { removeOnComplete: true, removeOnFail: true },
      streams: { events: { maxLen: 10 } },
    });
    // The connection reports its own errors.
    this.#queue.on("error", () => {});
  }

  keys(): string[] {
    return queueKeys(this.#run.keys, this.#jobIds);
  }

  locks(): string[] {
    return lockKeys(this.#run.keys, this.#jobIds);
  }

  /** Makes sure that each of `waiting` has a job, and removes other jobs that no worker holds. */
  async sync(waiting: readonly TrialTask[]): Promise<void> {
    const { connection, signal } = this.#run;
    const wanted = new Map(waiting.map((task) => [`trial-${task.number}-${task.attempt}`, task]));
    for (const id of this.#jobIds) {
      if (!wanted.has(id) && (await this.#queue.remove(id))) this.#jobIds.delete(id);
    }
    for (const [jobId, task] of wanted) {
      this.#jobIds.add(jobId);
      if ((await this.#queue.getJobState(jobId)) === "waiting") continue;
      // This fails while a worker has the job's lock. It also clears what a loss of keys has left.
      if (!(await this.#queue.remove(jobId)) || signal.aborted) continue;
      await this.#queue.add("trial", task, { jobId });
    }
    await lease(connection.client, this.keys());
  }

  close(): Promise<void> {
    return this.#queue.close();
  }
}
