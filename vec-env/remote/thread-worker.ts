import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";
import { MessageChannel, Worker } from "node:worker_threads";
import type { MessagePort } from "node:worker_threads";
import { usableCores } from "./core-share.js";
import { CHANNEL_BYTES, MemoryChannel } from "./memory-channel.js";
import { packError, runningRow } from "./protocol.js";
import type { Reply, Request, Trace, WorkerHandle } from "./protocol.js";

export interface ThreadData {
  port: MessagePort;
  mailboxes: SharedArrayBuffer;
  running: Uint8Array;
  maySpin: boolean;
}

/** A thread that is inside native code cannot be stopped, so it is left behind after this long. */
const TERMINATE_MS = 2000;

/** Starts a worker thread for `count` envs, as one of `nWorkers`. */
export function startThread(count: number, nWorkers: number): WorkerHandle {
  const cores = usableCores();
  const entry = createRequire(import.meta.url).resolve("#dist/vec-env/remote/thread-entry.js");
  const { port1, port2 } = new MessageChannel();
  const mailboxes = new SharedArrayBuffer(CHANNEL_BYTES);
  const running = new Uint8Array(new SharedArrayBuffer(count));
  // Threads inherit --input-type, under which Node refuses to start from a file.
  const worker = new Worker(`import(${JSON.stringify(pathToFileURL(entry))})`, {
    eval: true,
    workerData: { port: port2, mailboxes, running, maySpin: nWorkers < cores } satisfies ThreadData,
    transferList: [port2],
  });
  const channel = new MemoryChannel<Request, Reply>(port1, mailboxes, 0, cores > 1);

  let trace: Trace | undefined;
  worker.on("message", (message?: { trace?: Trace }) => (trace ??= message?.trace));
  worker.on("error", (error) => (trace = { error: packError(error) }));
  let end: (how: string) => void;
  const ended: WorkerHandle["ended"] = new Promise((resolve) => {
    end = (how) => resolve({ row: runningRow(running), ...trace, how });
  });
  worker.on("exit", (code) => {
    end(`exited with code ${code}`);
    channel.close();
  });

  return {
    channel,
    ended,
    setAwaited: (isAwaited) => (isAwaited ? worker.ref() : worker.unref()),
    release: () => worker.postMessage("stop"),
    kill() {
      void worker.terminate();
      setTimeout(() => end("was abandoned"), TERMINATE_MS).unref();
    },
  };
}
