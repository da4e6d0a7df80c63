import { bytesOf, type TypedArray } from "../../core/index.js";

const UNCHANGING = new WeakSet<ArrayBufferLike>();

/** Promises that nothing will write to the memory of `array` again, so that a save need not copy it. */
export function markUnchanging<Array extends TypedArray>(array: Array): Array {
  UNCHANGING.add(array.buffer);
  return array;
}

/** The bytes of `array` as they are now, whatever happens to it later. */
export function keepBytes(array: TypedArray): Uint8Array {
  const bytes = bytesOf(array);
  return UNCHANGING.has(array.buffer) ? bytes : new Uint8Array(bytes);
}
