import { joinBytes, type Serializable } from "../../../core/index.js";
import type { SavedState } from "../../storage/saved-state.js";

/** Few enough bytes for one array, and enough that a checkpoint has few arrays. */
const CHUNK_BYTES = 2 ** 26;

/** Byte arrays, however many and large, in a form for a checkpoint. */
export function saveByteList(list: readonly Uint8Array[]): Serializable {
  const chunks: Uint8Array[] = [];
  for (let first = 0, end = 0; first < list.length; first = end) {
    let size = 0;
    while (end < list.length && size < CHUNK_BYTES) size += list[end++].length;
    chunks.push(joinBytes(list.slice(first, end)));
  }
  return { lengths: Int32Array.from(list, ({ length }) => length), chunks };
}

/** The reverse of `saveByteList`. Each array has `fixed` bytes, and any multiple of `unit` more. */
export function restoreByteList(saved: SavedState, fixed: number, unit: number): Uint8Array[] {
  const fits = (length: number): boolean => length >= fixed && (length - fixed) % unit === 0;
  const lengths = saved.read<Int32Array>(
    "lengths",
    `lengths of ${fixed} plus a multiple of ${unit}`,
    (value) => value instanceof Int32Array && value.every(fits),
  );
  const list: Uint8Array[] = [];
  const split = (chunk: unknown): boolean => {
    if (!(chunk instanceof Uint8Array)) return false;
    let offset = 0;
    while (offset + lengths[list.length] <= chunk.length) {
      list.push(chunk.slice(offset, (offset += lengths[list.length])));
    }
    return offset === chunk.length;
  };
  saved.read(
    "chunks",
    "byte arrays that add up to the lengths",
    (chunks) => Array.isArray(chunks) && chunks.every(split) && list.length === lengths.length,
  );
  return list;
}
