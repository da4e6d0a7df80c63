// A second thread of each child process. It sleeps on the lifeline, and so can act even while an
// env holds the main thread in an endless loop.
import { Socket } from "node:net";
import { workerData } from "node:worker_threads";
import { LIFELINE_FD, killGroup, leaveTrace } from "./child.js";
import { runningRow } from "../../vec-env/remote/protocol.js";

/** How long the main thread gets to close its envs once the parent has gone. */
const GRACE_MS = 1000;

const lifeline = new Socket({ fd: LIFELINE_FD });
const die = (): void => killGroup(process.pid);
lifeline.on("error", () => {});
lifeline.on("close", () => setTimeout(die, GRACE_MS));
// Any byte from the parent means: say which env is running, then stop.
lifeline.on("data", () => {
  leaveTrace({ row: runningRow(workerData as Uint8Array) });
  die();
});
