import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";
import { Worker } from "node:worker_threads";
import { startEntry } from "../../../vec-env/remote/process-worker.js";
import type { Channel } from "../../../vec-env/remote/protocol.js";
import type { FromWorker, StartWorker, ToWorker } from "./protocol.js";

/** A thread that is inside native code cannot be stopped, so it is left behind after this long. */
const TERMINATE_MS = 2000;

export const startActorProcess: StartWorker = (onMessage) => {
  const worker = startEntry(0, "#dist/lib/distributed/local/process-entry.js");
  const channel = worker.channel as unknown as Channel<ToWorker, FromWorker>;
  void (async () => {
    for (;;) onMessage((await channel.receive(false))!);
  })();
  return {
    ...worker,
    send: (message) => channel.send(message, false),
    ended: worker.ended.then(({ how }) => how),
  };
};

export const startActorThread: StartWorker = (onMessage) => {
  const entry = createRequire(import.meta.url).resolve(
    "#dist/lib/distributed/local/thread-entry.js",
  );
  // Threads inherit --input-type, under which Node refuses to start from a file.
  const worker = new Worker(`import(${JSON.stringify(pathToFileURL(entry))})`, { eval: true });
  let end: (how: string) => void;
  const ended = new Promise<string>((resolve) => (end = resolve));
  let failure: string | undefined;
  worker.on("message", onMessage);
  worker.on("error", (error) => (failure = `failed (${error.message})`));
  worker.on("exit", (code) => end(failure ?? `exited with code ${code}`));
  return {
    send: (message) => worker.postMessage(message),
    ended,
    setAwaited: (isAwaited) => (isAwaited ? worker.ref() : worker.unref()),
    kill() {
      void worker.terminate();
      setTimeout(() => end("was abandoned"), TERMINATE_MS).unref();
    },
  };
};
