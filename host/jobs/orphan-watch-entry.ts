// A second thread of each worker. It ends the process once the pool's has gone, even while a job
// holds the main thread in an endless loop.
import { workerData } from "node:worker_threads";
import { isRunning } from "../files/atomic-write.js";

const parent = workerData as number;

setInterval(() => {
  if (process.ppid !== parent || !isRunning(parent)) process.kill(process.pid, "SIGKILL");
}, 500);
