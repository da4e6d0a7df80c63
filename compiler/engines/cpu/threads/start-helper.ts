import { MessageChannel, Worker } from "../../../../host/node.js";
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
  // A port of its own, since Deno cannot read from a parent's without waiting.
  const { port1, port2: port } = new MessageChannel();
  const options = { workerData: { mailbox, port }, transferList: [port], execArgv: [] };
  const [worker, gate] = behindGate(() => new Worker(entry, options));
  worker.on("error", () => {}).unref();
  worker.on("exit", gate.forget);
  return {
    send: (program) => port1.postMessage(program),
    stop() {
      gate.shut();
      void worker.terminate();
    },
  };
}
