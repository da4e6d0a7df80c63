import { ARRAY_TYPES, EngineError, bytesOf, type ArrayOf } from "../../../core/index.js";
import { createMemory } from "../../../core/wasm-memory.js";
import type { SlotDtype } from "../../engine.js";
import { ALIGNMENT } from "../../passes/plan-memory.js";
import { bytesPer } from "../../kernels/vector-access.js";
import { DENSE_PACKING_BYTES } from "../../kernels/products/dense.js";
import { SPARSE_PACKING_BYTES } from "../../kernels/products/sparse-terms.js";

export const PAGE_BYTES = 65_536;
/** 4 GiB. */
export const MAX_PAGES = 65_536;
const PACKING_BYTES = Math.max(DENSE_PACKING_BYTES, SPARSE_PACKING_BYTES);

/**
 * V8 feels no pressure to collect shared memory, so disposed engines would pile up. The next engine
 * takes over a memory that has not been collected yet.
 */
const spares: WeakRef<WebAssembly.Memory>[] = [];

function takeMemory(): WebAssembly.Memory {
  while (spares.length > 0) {
    const spare = spares.pop()!.deref();
    if (spare) return spare;
  }
  return createMemory({ initial: 1, maximum: MAX_PAGES, shared: true });
}

/**
 * An engine's memory, handed out once and freed as a whole. It is shared memory, so arrays on it
 * stay valid when it grows.
 */
export class Heap {
  readonly memory = takeMemory();
  readonly #packingAreas: number[] = [];
  #end = 0;

  array<Dtype extends SlotDtype>(length: number, dtype: Dtype): ArrayOf[Dtype] {
    const address = this.allocate(length * bytesPer(dtype));
    return new ARRAY_TYPES[dtype](this.memory.buffer, address, length) as ArrayOf[Dtype];
  }

  /** Where matrix products pack their operands: one area for each task that runs at a time. */
  packingArea(lane: number): number {
    return (this.#packingAreas[lane] ??= this.allocate(PACKING_BYTES));
  }

  /** The address of `bytes` zeroed bytes. */
  allocate(bytes: number): number {
    const address = this.#end;
    const end = address + Math.ceil(bytes / ALIGNMENT) * ALIGNMENT;
    if (!(end < MAX_PAGES * PAGE_BYTES)) {
      throw new EngineError(
        `The model needs ${(end / 2 ** 30).toFixed(1)} GiB or more, but an engine holds at most 4 GiB. ` +
          `Use a smaller batch, rollout or network.`,
      );
    }
    const missing = end - this.memory.buffer.byteLength;
    if (missing > 0) this.#grow(missing, end);
    this.#end = end;
    return address;
  }

  /** Hands the memory on. Nothing may use it, or an array on it, afterwards. */
  release(): void {
    bytesOf(new DataView(this.memory.buffer, 0, this.#end)).fill(0);
    spares.push(new WeakRef(this.memory));
  }

  #grow(missing: number, total: number): void {
    try {
      this.memory.grow(Math.ceil(missing / PAGE_BYTES));
    } catch (cause) {
      throw new EngineError(
        `The model needs ${Math.ceil(total / 2 ** 20)} MiB or more, but the system refused that memory. ` +
          `Raise this process's limit (ulimit -d), or use a smaller batch, rollout or network.`,
        { cause },
      );
    }
  }
}
