import { spawn } from "node:child_process";
import { createRequire } from "node:module";
import type { Socket } from "node:net";
import { inheritedOptions } from "./exec-argv.js";
import { CHANNEL_FD, LIFELINE_FD, OWN_GROUP, killGroup } from "./process-group.js";
import type { Trace, WorkerHandle } from "./protocol.js";
import { SocketChannel } from "./socket-channel.js";

/** How long a child's watchdog gets to say which env is running, before the child is killed. */
const WATCHDOG_MS = 250;

/** Starts a child process for `count` envs. */
export function startProcess(count: number): WorkerHandle {
  const entry = createRequire(import.meta.url).resolve("#dist/vec-env/remote/process-entry.js");
  const NODE_OPTIONS = inheritedOptions(process.env.NODE_OPTIONS?.split(" ") ?? []).join(" ");
  // Not fork(): its channel costs several times as much per step as a bare socket.
  const child = spawn(process.execPath, [...inheritedOptions(process.execArgv), entry, `${count}`], {
    stdio: ["ignore", "inherit", "inherit", "pipe", "pipe"],
    env: { ...process.env, NODE_OPTIONS },
    detached: OWN_GROUP,
  });
  const socket = child.stdio[CHANNEL_FD] as Socket;
  const lifeline = child.stdio[LIFELINE_FD] as Socket;
  const handles = [child, socket, lifeline];

  let said = "";
  lifeline.setEncoding("utf8").on("data", (text: string) => (said += text));
  lifeline.on("error", () => {});
  let killTimer: NodeJS.Timeout | undefined;
  const killNow = (): void => void (child.pid && killGroup(child.pid));
  child.on("exit", () => {
    clearTimeout(killTimer);
    // Whatever its envs started must not outlive it.
    if (OWN_GROUP) killNow();
  });

  return {
    channel: new SocketChannel(socket),
    ended: new Promise((resolve) => {
      child.on("error", (error) => resolve({ how: `could not start (${error.message})` }));
      child.on("close", (code, signal) => {
        const trace = said.includes("\n") ? (JSON.parse(said.split("\n")[0]) as Trace) : {};
        resolve({ ...trace, how: signal ? `was killed by ${signal}` : `exited with code ${code}` });
      });
    }),
    setAwaited(isAwaited) {
      for (const handle of handles) handle[isAwaited ? "ref" : "unref"]();
    },
    kill() {
      if (child.exitCode !== null || child.signalCode !== null) return;
      lifeline.write("!");
      killTimer ??= setTimeout(killNow, WATCHDOG_MS);
    },
    release: () => void socket.end(),
  };
}
