// What the processes of a race run.
import { serveJobs } from "../host/workers/job-worker.js";
import { markAsEnvWorker } from "../host/workers/worker-mark.js";
import { train, type Checkpoint, type Run } from "./run.js";

markAsEnvWorker();
await serveJobs<Run, Checkpoint>(train);
