// Starts processes and threads. Each is handed to a Supervisor, and finds its way back by parent.ts.
import { spawn, spawnSync } from "node:child_process";
import { createRequire } from "node:module";
import type { Socket } from "node:net";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { deserialize, serialize } from "node:v8";
import { MessageChannel, Worker, type MessagePort } from "node:worker_threads";
import type { Channel, Port } from "../channels/channel.js";
import { CHANNEL_BYTES, MemoryChannel } from "../channels/memory-channel.js";
import { SocketChannel } from "../channels/socket-channel.js";
import { usableCores } from "./core-share.js";
import { entryPath, type Entry } from "./entry-path.js";
import { inheritedOptions } from "./exec-argv.js";
import { behindGate } from "./loading-gate.js";
import { packError, unpackError, type PackedError } from "./packed-error.js";
import { CHANNEL_FD, HAS_PROCESS_GROUPS, LIFELINE_FD, TRACE_FD } from "./process-group.js";
import { killGroup, runningRow } from "./process-group.js";
import type { Trace } from "./process-group.js";
import { WorkerEnded, type Ending, type WorkerHandle } from "./supervisor.js";

/** How long a child's watchdog gets to say which env is running, before the child is killed. */
const WATCHDOG_MS = 1000;
/** A thread that is inside native code cannot be stopped, so it is left behind after this long. */
const TERMINATE_MS = 2000;

/** A process or thread that runs a file of this package. */
export interface NodeWorker extends WorkerHandle {
  readonly channel: Channel;
  readonly port: Port;
}

/** A process that reads and writes frames on a socket. */
export interface SocketWorker extends WorkerHandle {
  readonly socket: Socket;
}

export interface LaunchOptions {
  /** With a number of envs, the worker's ending tells which of them was running. */
  nEnvs?: number;
  /** For a thread: whether it has a core to itself, on which it can wait without sleeping. */
  maySpin?: boolean;
  /** For a process: variables beside the parent's. */
  env?: Record<string, string>;
  /**
   * A process leads a group of its own. That keeps the terminal's signals from it, and lets us end
   * all that it has started. With this it stays in the parent's group, where Ctrl-Z pauses it too.
   */
  sharesGroup?: boolean;
}

export interface ThreadData {
  port: MessagePort;
  mailboxes: SharedArrayBuffer;
  running: Uint8Array;
  maySpin: boolean;
}

/** Not by fork(), whose channel is much slower than a bare socket. */
export function startProcess(entry: Entry, options: LaunchOptions = {}): NodeWorker {
  const { args, env } = nodeCommand(entry, options.env);
  args.push(String(options.nEnvs ?? 0));
  const child = startChild(process.execPath, args, { ...options, env });
  const channel = new SocketChannel(child.socket);
  return { ...child, channel, port: channel };
}

/** Runs a script of this package, given by its path from the package's root. */
export function startPython(
  python: string,
  script: string,
  env: LaunchOptions["env"],
): SocketWorker {
  const manifest = createRequire(import.meta.url).resolve("steady-rl/package.json");
  return startChild(python, ["-u", join(manifest, "..", script)], { env });
}

/** The thread has the parent's loaders, for the user's modules. */
export function startThread(entry: Entry, options: LaunchOptions = {}): NodeWorker {
  const { nEnvs = 0, maySpin = false } = options;
  const { port1, port2 } = new MessageChannel();
  const mailboxes = new SharedArrayBuffer(CHANNEL_BYTES);
  const channel = new MemoryChannel(port1, mailboxes, 0, usableCores() > 1);
  const running = new Uint8Array(new SharedArrayBuffer(nEnvs));
  const workerData: ThreadData = { port: port2, mailboxes, running, maySpin };
  // Threads inherit --input-type, under which Node refuses to start from a file.
  const code = `import(${JSON.stringify(pathToFileURL(entryPath(entry)))})`;
  const [worker, gate] = behindGate(
    () => new Worker(code, { eval: true, workerData, transferList: [port2] }),
  );

  let trace: Trace | undefined;
  let end: (how: string) => void;
  const ended = new Promise<Ending>((resolve) => {
    end = (how) => resolve({ row: runningRow(running), ...trace, how });
  });
  worker.on("message", (message?: { trace?: Trace }) => (trace ??= message?.trace));
  worker.on("error", (error) => (trace = { error: packError(error) }));
  worker.on("exit", (code) => {
    gate.forget();
    channel.close();
    end(`exited with code ${code}`);
  });
  return {
    channel,
    port: worker,
    ended,
    keepAlive: (keepsAlive) => (keepsAlive ? worker.ref() : worker.unref()),
    release: () => worker.postMessage("exit"),
    kill() {
      gate.shut();
      void worker.terminate();
      setTimeout(end, TERMINATE_MS, "was abandoned").unref();
    },
  };
}

/** Blocks this thread until a new process, whose entry calls `answerOnce`, has answered `input`. */
export function callSync(entry: Entry, input: unknown): unknown {
  const { args, env } = nodeCommand(entry);
  const { output, status, signal, error } = spawnSync(process.execPath, args, {
    input: serialize(input),
    stdio: ["pipe", "inherit", "inherit", "pipe"],
    env: { ...process.env, ...env },
    maxBuffer: Infinity,
  });
  const bytes = output?.[CHANNEL_FD];
  if (!bytes?.length) throw new WorkerEnded(endingOf(status, signal, error), undefined);
  const answer = deserialize(bytes) as { value?: unknown; error?: PackedError };
  if (answer.error) throw unpackError(answer.error);
  return answer.value;
}

function nodeCommand(entry: Entry, env?: object): { args: string[]; env: Record<string, string> } {
  const NODE_OPTIONS = inheritedOptions(process.env.NODE_OPTIONS?.split(" ") ?? []).join(" ");
  const args = [...inheritedOptions(process.execArgv), entryPath(entry)];
  return { args, env: { ...env, NODE_OPTIONS } };
}

function startChild(command: string, args: string[], options: LaunchOptions): SocketWorker {
  const leadsGroup = HAS_PROCESS_GROUPS && !options.sharesGroup;
  // On Windows, a write to a plain pipe waits behind a pending read, and Node always has one. Python
  // reads and writes in turn, and its files need a plain pipe.
  const channel = command === process.execPath ? "overlapped" : "pipe";
  const child = spawn(command, args, {
    stdio: ["ignore", "inherit", "inherit", channel, "pipe", "pipe"],
    env: { ...process.env, ...options.env },
    detached: leadsGroup,
  });
  const [socket, lifeline, traces] = [CHANNEL_FD, LIFELINE_FD, TRACE_FD].map((fd) =>
    // A broken socket means that the child has ended, which `ended` reports.
    (child.stdio[fd] as Socket).on("error", () => {}),
  );
  const handles = [child, socket, lifeline.resume(), traces];
  let lines = "";
  traces.setEncoding("utf8").on("data", (text: string) => (lines += text));
  child.on("exit", () => leadsGroup && killGroup(child.pid!));

  return {
    socket,
    ended: new Promise((resolve) => {
      child.on("error", (error) => resolve(endingOf(null, null, error)));
      child.on("close", (code, signal) => {
        const trace = lines.includes("\n") ? (JSON.parse(lines.split("\n")[0]) as Trace) : {};
        resolve({ ...trace, ...endingOf(code, signal) });
      });
    }),
    keepAlive(keepsAlive) {
      for (const handle of handles) {
        if (keepsAlive) handle.ref();
        else handle.unref();
      }
    },
    release: () => void socket.end(),
    kill() {
      if (!options.nEnvs) return void child.kill("SIGKILL");
      lifeline.write("!");
      setTimeout(() => child.kill("SIGKILL"), WATCHDOG_MS).unref();
    },
  };
}

function endingOf(code: number | null, signal: string | null, error?: Error): Ending {
  if (error) return { how: `could not start (${error.message})` };
  return signal ? { how: `was killed by ${signal}`, signal } : { how: `exited with code ${code}` };
}
