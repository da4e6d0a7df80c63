import type { JobMethods, PoolMethods } from "./job-pool.js";
import { connectToParent } from "./parent.js";
import { Rpc } from "./rpc.js";
import { markAsJobWorker } from "./worker-mark.js";

/** Makes this process a JobPool's worker. `ask` puts a question to the job's `answer` function. */
export async function serveJobs<Job, Question = never>(
  work: (job: Job, ask: (question: Question) => Promise<unknown>) => Promise<unknown>,
): Promise<void> {
  markAsJobWorker();
  const pool: Rpc<PoolMethods> = new Rpc((await connectToParent()).port, {
    run: (job) => work(job as Job, (question) => pool.call("ask", question)),
    interrupt() {
      if (!process.emit("SIGTERM", "SIGTERM")) process.exit(1);
    },
  } satisfies JobMethods);
}
