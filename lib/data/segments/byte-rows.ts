import type { TypedArray } from "../../../core/arrays.js";

/** Below this, a loop is faster than making a view to copy. */
const NARROW = 64;

/** Arrays of any types that each have `rows` rows. A row of all of them packs into plain bytes. */
export class ByteRows {
  readonly rowBytes: number;
  readonly #columns: readonly { bytes: Uint8Array; width: number }[];

  constructor(arrays: readonly TypedArray[], rows: number) {
    this.#columns = arrays.map(({ buffer, byteOffset, byteLength }) => ({
      bytes: new Uint8Array(buffer, byteOffset, byteLength),
      width: byteLength / rows,
    }));
    this.rowBytes = this.#columns.reduce((sum, { width }) => sum + width, 0);
  }

  /** Copies a row to `packed` at `offset`, and returns the offset after it. */
  pack(row: number, packed: Uint8Array, offset: number): number {
    for (const { bytes, width } of this.#columns) {
      copy(bytes, row * width, packed, offset, width);
      offset += width;
    }
    return offset;
  }

  /** The reverse of `pack`. */
  unpack(row: number, packed: Uint8Array, offset: number): number {
    for (const { bytes, width } of this.#columns) {
      copy(packed, offset, bytes, row * width, width);
      offset += width;
    }
    return offset;
  }
}

function copy(
  source: Uint8Array,
  from: number,
  target: Uint8Array,
  to: number,
  count: number,
): void {
  if (count > NARROW) target.set(source.subarray(from, from + count), to);
  else for (let i = 0; i < count; i++) target[to + i] = source[from + i];
}
