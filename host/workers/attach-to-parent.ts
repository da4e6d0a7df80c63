import { Socket } from "node:net";
import { Worker } from "node:worker_threads";
import { CHANNEL_FD } from "./child.js";
import { entryPath } from "./entry-path.js";

/** Inside a child process: ties its life to the parent's, and gives the socket between them. */
export function attachToParent(running: Uint8Array = new Uint8Array()): Socket {
  // On Windows, Ctrl-C reaches every process of the console. Stopping is the parent's decision.
  process.on("SIGINT", () => {});
  const watchdog = entryPath("#dist/host/workers/watchdog-entry.js");
  new Worker(watchdog, { workerData: running, execArgv: [], env: {} }).unref();
  return new Socket({ fd: CHANNEL_FD }).on("error", () => {});
}
