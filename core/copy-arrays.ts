import type { TypedArray } from "./arrays.js";

/** Below this length a loop is faster than `set`. */
const SHORT = 16;
/** From this length on, `fill` repays the Buffers that it needs. */
const LONG = 2048;

/** Node's Buffer, where there is one. On shared memory it fills up to 30 times as fast. */
const FastBytes = globalThis.Buffer as typeof globalThis.Buffer | undefined;

/** The bytes of `array`, on the same memory. */
export function bytesOf({ buffer, byteOffset, byteLength }: ArrayBufferView): Uint8Array {
  return (
    FastBytes?.from(buffer, byteOffset, byteLength) ??
    new Uint8Array(buffer, byteOffset, byteLength)
  );
}

export function joinBytes(pieces: readonly Uint8Array[]): Uint8Array<ArrayBuffer> {
  const whole = new Uint8Array(pieces.reduce((length, piece) => length + piece.length, 0));
  pieces.reduce((offset, piece) => (whole.set(piece, offset), offset + piece.length), 0);
  return whole;
}

/** Copies all of `part` into `whole`, from `offset` on. It must fit, and must not overlap. */
export function copyInto(whole: TypedArray, part: TypedArray, offset = 0): void {
  if (part.length < SHORT) {
    for (let i = 0; i < part.length; i++) whole[offset + i] = part[i];
  } else if (part.length < LONG || !FastBytes || whole.constructor !== part.constructor) {
    whole.set(part, offset);
  } else {
    // On shared memory `set` goes word by word, or byte by byte.
    const start = offset * part.BYTES_PER_ELEMENT;
    (bytesOf(whole) as globalThis.Buffer).fill(bytesOf(part), start, start + part.byteLength);
  }
}

/** Fills `part` from `whole`, from `offset` on. */
export function copyFrom(whole: TypedArray, part: TypedArray, offset: number): void {
  if (whole.length === part.length) return copyInto(part, whole);
  // Making a subarray takes as long as a short loop.
  if (part.length >= 4 * SHORT) return copyInto(part, whole.subarray(offset, offset + part.length));
  for (let i = 0; i < part.length; i++) part[i] = whole[offset + i];
}

/** Overwrites a row of `width` elements with one of another array. */
export function copyRow(
  to: TypedArray,
  row: number,
  from: TypedArray,
  fromRow: number,
  width: number,
): void {
  const start = fromRow * width;
  if (width > 2 * SHORT) return to.set(from.subarray(start, start + width), row * width);
  for (let i = 0; i < width; i++) to[row * width + i] = from[start + i];
}

/** A copy of some of an array's `count` rows. */
export function selectRows<Values extends TypedArray>(
  values: Values,
  count: number,
  rows: readonly number[],
): Values {
  const width = values.length / count;
  const chosen = new (values.constructor as new (length: number) => Values)(rows.length * width);
  for (let i = 0; i < rows.length; i++) copyRow(chosen, i, values, rows[i], width);
  return chosen;
}

/** The rows whose flag is `value`. */
export function rowsWhere(flags: Uint8Array, value = 1): number[] {
  const rows: number[] = [];
  for (let row = 0; row < flags.length; row++) if (flags[row] === value) rows.push(row);
  return rows;
}
