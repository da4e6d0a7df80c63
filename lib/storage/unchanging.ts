import type { TypedArray } from "../../core/arrays.js";
import { Buffer, asBuffer } from "../../host/node.js";

const UNCHANGING = new WeakSet<ArrayBufferLike>();

/** Promises that nothing will write to the memory of `array` again, so that a save need not copy it. */
export function markUnchanging<Array extends TypedArray>(array: Array): Array {
  UNCHANGING.add(array.buffer);
  return array;
}

/** The bytes of `array` as they are now, whatever happens to it later. */
export function keepBytes(array: TypedArray): Buffer {
  const bytes = asBuffer(array);
  return UNCHANGING.has(array.buffer) ? bytes : Buffer.from(bytes);
}
