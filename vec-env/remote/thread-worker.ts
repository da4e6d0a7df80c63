import { MessageChannel } from "node:worker_threads";
import type { MessagePort } from "node:worker_threads";
import { CHANNEL_BYTES, MemoryChannel } from "../../host/channels/memory-channel.js";
import { packError, runningRow } from "./protocol.js";
import type { Reply, Request, Trace, WorkerHandle } from "./protocol.js";
import { usableCores } from "../../host/workers/core-share.js";
import { startThreadOn } from "../../host/workers/start-thread.js";

export interface ThreadData {
  port: MessagePort;
  mailboxes: SharedArrayBuffer;
  running: Uint8Array;
  maySpin: boolean;
}

/** Starts a worker thread for `count` envs, as one of `nWorkers`. */
export function startThread(count: number, nWorkers: number): WorkerHandle {
  const cores = usableCores();
  const { port1, port2 } = new MessageChannel();
  const mailboxes = new SharedArrayBuffer(CHANNEL_BYTES);
  const running = new Uint8Array(new SharedArrayBuffer(count));
  const { worker, ended, setAwaited, kill } = startThreadOn(
    "#dist/vec-env/remote/thread-entry.js",
    {
      workerData: {
        port: port2,
        mailboxes,
        running,
        maySpin: nWorkers < cores,
      } satisfies ThreadData,
      transferList: [port2],
    },
  );
  const channel = new MemoryChannel<Request, Reply>(port1, mailboxes, 0, cores > 1);

  let trace: Trace | undefined;
  worker.on("message", (message?: { trace?: Trace }) => (trace ??= message?.trace));
  worker.on("error", (error) => (trace = { error: packError(error) }));
  worker.on("exit", () => channel.close());

  return {
    channel,
    ended: ended.then((how) => ({ row: runningRow(running), ...trace, how })),
    setAwaited,
    release: () => worker.postMessage("stop"),
    kill,
  };
}
