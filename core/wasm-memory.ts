import { EngineError } from "./errors.js";

/** A WebAssembly memory. However small it is, the runtime reserves about 10 GB of addresses for it. */
export function createMemory(descriptor: WebAssembly.MemoryDescriptor): WebAssembly.Memory {
  try {
    return new WebAssembly.Memory(descriptor);
  } catch (cause) {
    throw new EngineError(
      `The system refused the address space for a model's memory. Training, predicting and each ` +
        `loaded export reserve about 10 GB of it, though they use only what they need. Lift the ` +
        `limit (ulimit -v unlimited), dispose of models that you are done with, or start Node with ` +
        `--disable-wasm-trap-handler, which reserves less.`,
      { cause },
    );
  }
}
