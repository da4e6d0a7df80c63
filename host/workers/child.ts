import { spawn } from "node:child_process";
import { writeSync } from "node:fs";
import type { Socket } from "node:net";

/** The descriptors that a child gets beside the standard three, which stay free for its envs. */
export const CHANNEL_FD = 3;
/** The child only reads it. It closes when the parent dies, however it dies. */
export const LIFELINE_FD = 4;
/** The child only writes it, with its last words. */
const TRACE_FD = 5;

/**
 * A child leads a process group of its own, where the system has them. That keeps the terminal's
 * Ctrl-C from it, so that the parent can still save, and lets us end whatever it has started.
 */
const OWN_GROUP = process.platform !== "win32";

/** Kills a child and all that it has started, if any of that is left. */
export function killGroup(pid: number): void {
  try {
    process.kill(OWN_GROUP ? -pid : pid, "SIGKILL");
  } catch {
    // They have all ended.
  }
}

/** In a child: tells the parent what it was doing as it ended. */
export function leaveTrace(trace: object): void {
  try {
    writeSync(TRACE_FD, `${JSON.stringify(trace)}\n`);
  } catch {
    // The parent has gone.
  }
}

export interface Child {
  readonly socket: Socket;
  readonly lifeline: Socket;
  readonly traces: Socket;
  /** Resolves once the child has gone, with words such as "exited with code 1". */
  readonly ended: Promise<string>;
  /** Whether the child keeps the program running. */
  setAwaited(this: void, isAwaited: boolean): void;
  kill(this: void): void;
}

/** Starts a process for envs. Not by fork(), whose channel is much slower than a bare socket. */
export function startChild(command: string, args: string[], env: NodeJS.ProcessEnv): Child {
  // On Windows, a write to a plain pipe waits behind a pending read, and Node always has one. Python
  // reads and writes in turn, and its files need a plain pipe.
  const channel = command === process.execPath ? "overlapped" : "pipe";
  const child = spawn(command, args, {
    stdio: ["ignore", "inherit", "inherit", channel, "pipe", "pipe"],
    env: { ...process.env, ...env },
    detached: OWN_GROUP,
  });
  const [socket, lifeline, traces] = [CHANNEL_FD, LIFELINE_FD, TRACE_FD].map((fd) =>
    // A broken socket means that the child has ended, which `ended` reports.
    (child.stdio[fd] as Socket).on("error", () => {}),
  );
  lifeline.resume();
  traces.resume();
  child.on("exit", () => OWN_GROUP && killGroup(child.pid!));
  const handles = [child, socket, lifeline, traces];

  return {
    socket,
    lifeline,
    traces,
    ended: new Promise((resolve) => {
      child.on("error", (error) => resolve(`could not start (${error.message})`));
      child.on("close", (code, signal) => {
        resolve(signal ? `was killed by ${signal}` : `exited with code ${code}`);
      });
    }),
    setAwaited(isAwaited) {
      for (const handle of handles) {
        if (isAwaited) handle.ref();
        else handle.unref();
      }
    },
    kill() {
      if (child.pid && child.exitCode === null && child.signalCode === null) killGroup(child.pid);
    },
  };
}
