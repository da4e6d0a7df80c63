import { SocketChannel } from "../../host/channels/socket-channel.js";
import type { Trace, WorkerHandle } from "./protocol.js";
import { startChild } from "../../host/workers/child.js";
import { entryPath } from "../../host/workers/entry-path.js";
import type { Entry } from "../../host/workers/entry-path.js";
import { inheritedOptions } from "../../host/workers/exec-argv.js";

/** How long a child's watchdog gets to say which env is running, before the child is killed. */
const WATCHDOG_MS = 1000;

/** Starts a child process for `count` envs. */
export function startProcess(count: number): WorkerHandle {
  return startEntry(count, "#dist/vec-env/remote/process-entry.js");
}

/** The same, for any file of this package that speaks through a SocketChannel. */
export function startEntry(count: number, file: Entry): WorkerHandle {
  const entry = entryPath(file);
  const args = [...inheritedOptions(process.execArgv), entry, String(count)];
  const NODE_OPTIONS = inheritedOptions(process.env.NODE_OPTIONS?.split(" ") ?? []).join(" ");
  const { socket, lifeline, traces, ended, setAwaited, kill } = startChild(process.execPath, args, {
    NODE_OPTIONS,
  });
  let lines = "";
  traces.setEncoding("utf8").on("data", (text: string) => (lines += text));

  return {
    channel: new SocketChannel(socket),
    ended: ended.then((how) => {
      const trace = lines.includes("\n") ? (JSON.parse(lines.split("\n")[0]) as Trace) : {};
      return { ...trace, how };
    }),
    setAwaited,
    release: () => void socket.end(),
    kill() {
      lifeline.write("!");
      setTimeout(kill, WATCHDOG_MS).unref();
    },
  };
}
