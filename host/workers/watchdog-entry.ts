// A second thread of each child process. It sleeps on the lifeline, and so can act even while the
// user's code holds the main thread in an endless loop.
import { Socket } from "node:net";
import { workerData } from "node:worker_threads";
import { LIFELINE_FD, killSelf, runningRow, writeTrace } from "./process-group.js";

/** How long the main thread gets to close its envs once the parent has gone. */
const GRACE_MS = 1000;

const lifeline = new Socket({ fd: LIFELINE_FD });
lifeline.on("error", () => {});
lifeline.on("close", () => setTimeout(killSelf, GRACE_MS));
// Any byte from the parent means: say which env is running, then stop.
lifeline.on("data", () => {
  writeTrace({ row: runningRow(workerData as Uint8Array) });
  killSelf();
});
