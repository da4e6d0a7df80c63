import { sizeOf, type ArrayOf, type Shape, type TypedArray } from "../../../core/arrays.js";
import type { Slot, SlotDtype } from "../../../compiler/engine.js";
import { Heap, PAGE_BYTES } from "../../../compiler/engines/cpu/heap.js";

/** Lays out the memory of an exported module, and knows which parts of it the file must hold. */
export class MemoryImage {
  /** Weights and constants. Each one's `byteOffset` is its address. */
  readonly stored: TypedArray[] = [];
  readonly #heap = new Heap();

  /** The bytes in use so far. */
  get size(): number {
    return this.#heap.allocate(0);
  }

  /** The size of a memory that holds them. */
  get pages(): number {
    return Math.floor(this.size / PAGE_BYTES) + 1;
  }

  /** An array whose contents go into the file. */
  array<Dtype extends SlotDtype>(length: number, dtype: Dtype): ArrayOf[Dtype] {
    const array = this.#heap.array(length, dtype);
    this.stored.push(array);
    return array;
  }

  /** A slot that the file fills with `values`, or else that the runtime fills. */
  slot(shape: Shape, dtype: SlotDtype = "float32", values?: Float32Array): Slot {
    const data = (values ? this : this.#heap).array(sizeOf(shape), dtype);
    if (values) data.set(values);
    return { shape, dtype, data, upload() {}, download() {} };
  }

  allocate(bytes: number): number {
    return this.#heap.allocate(bytes);
  }

  packingArea(lane: number): number {
    return this.#heap.packingArea(lane);
  }

  /** No array may be used afterwards. */
  release(): void {
    this.#heap.release();
  }
}
