import { spawn } from "node:child_process";
import type { Socket } from "node:net";

/** The descriptors that a child gets beside the standard three, which stay free for its envs. */
export const CHANNEL_FD = 3;
/** Closes when the parent dies, however it dies. */
export const LIFELINE_FD = 4;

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

export interface Child {
  readonly socket: Socket;
  readonly lifeline: Socket;
  /** Resolves once the child has gone, with words such as "exited with code 1". */
  readonly ended: Promise<string>;
  /** Whether the child keeps the program running. */
  setAwaited(this: void, isAwaited: boolean): void;
  kill(this: void): void;
}

/** Starts a process for envs. Not by fork(), whose channel is much slower than a bare socket. */
export function startChild(command: string, args: string[], env: NodeJS.ProcessEnv): Child {
  const child = spawn(command, args, {
    stdio: ["ignore", "inherit", "inherit", "pipe", "pipe"],
    env: { ...process.env, ...env },
    detached: OWN_GROUP,
  });
  const [socket, lifeline] = [CHANNEL_FD, LIFELINE_FD].map((fd) =>
    // A broken socket means that the child has ended, which `ended` reports.
    (child.stdio[fd] as Socket).on("error", () => {}),
  );
  lifeline.resume();
  child.on("exit", () => OWN_GROUP && killGroup(child.pid!));
  const handles = [child, socket, lifeline];

  return {
    socket,
    lifeline,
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
