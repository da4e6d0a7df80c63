import type { HelperThread } from "./start-helper.js";

/** The build puts the module's code here, since bundlers disagree on how to ship a worker's file. */
const CODE = "#inline/compiler/engines/cpu/threads/helper.js";

let url: string | undefined;

export function startHelper(mailbox: Int32Array): HelperThread {
  url ??= URL.createObjectURL(new Blob([CODE], { type: "text/javascript" }));
  const worker = new Worker(url);
  worker.onerror = (event) => event.preventDefault();
  worker.postMessage(mailbox);
  return { send: (program) => worker.postMessage(program), stop: () => worker.terminate() };
}
