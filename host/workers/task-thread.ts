import { pathToFileURL } from "node:url";
import { entryPath, type Entry } from "./entry-path.js";
import { behindGate } from "./loading-gate.js";

/** A thread that runs stateless tasks, one after another. */
export interface TaskThread<Task, Result> {
  run(task: Task): Promise<Result>;
  /** Ends the thread, and with it any task that is still running. */
  stop(): Promise<void>;
}

/** Runs the default export of `entry` on tinypool, which loads only now. */
export async function startTaskThread<Task, Result>(
  entry: Entry,
): Promise<TaskThread<Task, Result>> {
  const { Tinypool } = await import("tinypool");
  const filename = pathToFileURL(entryPath(entry)).href;
  // Threads inherit --input-type, under which Node refuses to start from a file.
  const hasInputType = process.execArgv.some((option) => option.startsWith("--input-type"));
  const execArgv = hasInputType ? [] : undefined;
  const [pool, gate] = behindGate(
    () => new Tinypool({ filename, minThreads: 1, maxThreads: 1, execArgv }),
  );
  // Tinypool would wait for ever on a thread that calls process.exit(), also to destroy it.
  const exited = new Promise<number>((resolve) => pool.threads[0].once("exit", resolve));
  const fail = (code: number): never => {
    throw new Error(`its thread exited with code ${code}`);
  };
  return {
    run: (task) => Promise.race([pool.run(task) as Promise<Result>, exited.then(fail)]),
    async stop() {
      gate.shut();
      await Promise.race([pool.destroy(), exited]);
      gate.forget();
    },
  };
}
