import { pathToFileURL } from "node:url";
import { Worker } from "node:worker_threads";
import type { WorkerOptions } from "node:worker_threads";
import { entryPath } from "./entry-path.js";
import type { Entry } from "./entry-path.js";
import { behindGate } from "./loading-gate.js";

/** A thread that is inside native code cannot be stopped, so it is left behind after this long. */
const TERMINATE_MS = 2000;

export interface Thread {
  readonly worker: Worker;
  /** Gives words for how it ended, such as "exited with code 1". */
  readonly ended: Promise<string>;
  readonly setAwaited: (isAwaited: boolean) => void;
  readonly kill: () => void;
}

/** Starts a thread on a file of this package. It has the parent's loaders, for the user's modules. */
export function startThreadOn(file: Entry, options?: WorkerOptions): Thread {
  const entry = pathToFileURL(entryPath(file));
  // Threads inherit --input-type, under which Node refuses to start from a file.
  const [worker, gate] = behindGate(
    () => new Worker(`import(${JSON.stringify(entry)})`, { ...options, eval: true }),
  );
  worker.on("exit", gate.forget);
  let end: (how: string) => void;
  const ended = new Promise<string>((resolve) => (end = resolve));
  worker.on("exit", (code) => end(`exited with code ${code}`));
  return {
    worker,
    ended,
    setAwaited: (isAwaited) => (isAwaited ? worker.ref() : worker.unref()),
    kill() {
      gate.shut();
      void worker.terminate();
      setTimeout(() => end("was abandoned"), TERMINATE_MS).unref();
    },
  };
}
