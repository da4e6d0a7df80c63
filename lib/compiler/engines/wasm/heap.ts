import { EngineError } from "../../../../core/errors.js";
import { ALIGNMENT } from "../../passes/plan-memory.js";
import { MAX_PAGES } from "./module-builder.js";

const PAGE_BYTES = 65_536;

/**
 * An engine's memory, handed out once and freed as a whole. It is shared memory, so arrays on it
 * stay valid when it grows.
 */
export class Heap {
  readonly memory = new WebAssembly.Memory({ initial: 1, maximum: MAX_PAGES, shared: true });
  #end = 0;

  /** The address of `bytes` zeroed bytes. */
  allocate(bytes: number): number {
    const address = this.#end;
    const end = address + Math.ceil(bytes / ALIGNMENT) * ALIGNMENT;
    if (!(end < MAX_PAGES * PAGE_BYTES)) {
      throw new EngineError(
        `The model needs ${(end / 2 ** 30).toFixed(1)} GiB or more, but the wasm engine holds at most 4 GiB. ` +
          `Use a smaller batch, rollout or network.`,
      );
    }
    const missing = end - this.memory.buffer.byteLength;
    if (missing > 0) this.memory.grow(Math.ceil(missing / PAGE_BYTES));
    this.#end = end;
    return address;
  }
}
