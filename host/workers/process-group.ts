// What a child process, its watchdog and its parent agree on.
import { writeSync } from "node:fs";
import type { Ending } from "./supervisor.js";

/** The descriptors that a child gets beside the standard three, which stay free for its envs. */
export const CHANNEL_FD = 3;
/** The child only reads it. It closes when the parent dies, however it dies. */
export const LIFELINE_FD = 4;
/** The child only writes it, to say what it was doing as it ended. */
export const TRACE_FD = 5;

export const HAS_PROCESS_GROUPS = process.platform !== "win32";

/** What a worker can tell of its own end. */
export type Trace = Pick<Ending, "row" | "error">;

/** Kills the group that a process leads, and tells whether any of it was left. */
export function killGroup(pid: number): boolean {
  try {
    return HAS_PROCESS_GROUPS && process.kill(-pid, "SIGKILL");
  } catch {
    return false;
  }
}

/** In a child: kills it, and the processes that it has started if it leads their group. */
export function killSelf(): void {
  if (!killGroup(process.pid)) process.kill(process.pid, "SIGKILL");
}

export function writeTrace(trace: Trace): void {
  try {
    writeSync(TRACE_FD, `${JSON.stringify(trace)}\n`);
  } catch {
    // The parent has gone.
  }
}

/** The row to blame, given a flag for each env that is running: envs start in order. */
export function runningRow(running: Uint8Array): number | undefined {
  const row = running.lastIndexOf(1);
  return row < 0 ? undefined : row;
}
