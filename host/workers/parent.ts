// The inside of a worker. An entry file calls it, and runs alike as a process or as a thread.
import { Socket } from "node:net";
import { buffer } from "node:stream/consumers";
import { deserialize, serialize } from "node:v8";
import { Worker, parentPort, workerData } from "node:worker_threads";
import type { Channel, Port } from "../channels/channel.js";
import { MemoryChannel } from "../channels/memory-channel.js";
import { SocketChannel } from "../channels/socket-channel.js";
import { entryPath } from "./entry-path.js";
import { inheritTsx } from "./inherit-tsx.js";
import type { ThreadData } from "./launch.js";
import { packError } from "./packed-error.js";
import { CHANNEL_FD, killSelf, runningRow, writeTrace, type Trace } from "./process-group.js";

export interface Parent {
  readonly channel: Channel;
  readonly port: Port;
  readonly sharesMemory: boolean;
  /** A flag for each env, to be set while it runs. */
  readonly running: Uint8Array;
  /** What keeps this worker's event loop running. */
  readonly holder: { ref(): unknown; unref(): unknown };
  /** Tells the parent, synchronously, why the worker is about to end. */
  leaveTrace(trace: Trace): void;
}

/**
 * Ties this worker's life to its parent's. When a process's parent lets go of it or dies,
 * `closeIfAbandoned` closes whatever is still open, and tells whether anything was.
 */
export async function connectToParent(closeIfAbandoned?: () => Promise<boolean>): Promise<Parent> {
  if (!parentPort) return connectProcess(closeIfAbandoned);
  await inheritTsx();
  const { port, mailboxes, running, maySpin } = workerData as ThreadData;
  // The listener also keeps the thread alive, which a wait on shared memory does not.
  parentPort.on("message", (message) => message === "exit" && process.exit(0));
  return {
    channel: new MemoryChannel(port, mailboxes, 1, maySpin),
    port: parentPort,
    sharesMemory: true,
    running,
    holder: parentPort,
    leaveTrace: (trace) => parentPort!.postMessage({ trace }),
  };
}

function connectProcess(closeIfAbandoned = async () => false): Parent {
  // Ctrl-C may reach every process of the terminal. Stopping is the parent's decision.
  process.on("SIGINT", () => {});
  // Taken off the list, so that the user's module does not read it as an argument of its own.
  const running = new Uint8Array(new SharedArrayBuffer(Number(process.argv.pop())));
  const watchdog = entryPath("#dist/host/workers/watchdog-entry.js");
  new Worker(watchdog, { workerData: running, execArgv: [], env: {} }).unref();

  const socket = new Socket({ fd: CHANNEL_FD }).on("error", () => {});
  const exit = (wasAbandoned: boolean): void => {
    // Nobody else is left to end the processes that the envs have started.
    if (wasAbandoned) process.on("exit", killSelf);
    process.exit(0);
  };
  socket.on("close", () => void closeIfAbandoned().then(exit));
  const channel = new SocketChannel(socket);
  return {
    channel,
    port: channel,
    sharesMemory: false,
    running,
    holder: socket,
    leaveTrace: writeTrace,
  };
}

/** Has an uncaught error or `process.exit` tell the parent where it happened, and in which env. */
export function traceExit(parent: Parent): void {
  let uncaught: unknown;
  process.on("uncaughtException", (error) => {
    uncaught = error;
    process.exit(1);
  });
  // This runs inside process.exit(), so the new error's stack shows who called it.
  process.on("exit", () => {
    const error = packError(uncaught ?? new Error("process.exit() was called"));
    parent.leaveTrace({ row: runningRow(parent.running), error });
  });
}

/** The whole life of a process that `callSync` has started. */
export async function answerOnce<Input>(answer: (input: Input) => Promise<unknown>): Promise<void> {
  const reply = await answer(deserialize(await buffer(process.stdin)) as Input).then(
    (value) => ({ value }),
    (error: unknown) => ({ error: packError(error) }),
  );
  new Socket({ fd: CHANNEL_FD }).end(serialize(reply), () => process.exit(0));
}
