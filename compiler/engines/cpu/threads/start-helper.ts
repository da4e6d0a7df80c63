import { Worker } from "../../../../host/node.js";
import { entryPath } from "../../../../host/workers/entry-path.js";
import { behindGate } from "../../../../host/workers/loading-gate.js";
import type { CompiledProgram } from "../instantiate.js";

export interface HelperThread {
  send(program: CompiledProgram): void;
  stop(): void;
}

/** A helper that cannot start is never offered work, which costs only speed. */
export function startHelper(mailbox: Int32Array): HelperThread {
  const entry = entryPath("#dist/compiler/engines/cpu/threads/helper.js");
  const [worker, gate] = behindGate(() => new Worker(entry, { workerData: mailbox, execArgv: [] }));
  worker.on("error", () => {}).unref();
  worker.on("exit", gate.forget);
  return {
    send: (program) => worker.postMessage(program),
    stop() {
      gate.shut();
      void worker.terminate();
    },
  };
}
