/** Sizes of the axes of a row-major array. */
export type Shape = readonly number[];

/** The typed array that holds each element type. */
export const ARRAY_TYPES = {
  float32: Float32Array,
  float64: Float64Array,
  int8: Int8Array,
  int16: Int16Array,
  int32: Int32Array,
  uint8: Uint8Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
} as const;

export type ArrayOf = { [Name in Dtype]: (typeof ARRAY_TYPES)[Name]["prototype"] };

/** The type of an array's elements, by NumPy's name for it. */
export type Dtype = keyof typeof ARRAY_TYPES;
/** The array of any `Dtype`. */
export type TypedArray = ArrayOf[Dtype];

export function isFloat(dtype: Dtype): boolean {
  return dtype === "float32" || dtype === "float64";
}

/** The number of elements in an array of this shape. */
export function sizeOf(shape: Shape): number {
  return shape.reduce((size, length) => size * length, 1);
}

export function sameShape(a: Shape, b: Shape): boolean {
  return a.length === b.length && a.every((length, axis) => length === b[axis]);
}

/** Whether `value` is an array or a typed array. */
export function isList(value: unknown): value is ArrayLike<unknown> {
  return Array.isArray(value) || ArrayBuffer.isView(value);
}

/** The shape of nested arrays, going by their first elements. */
export function nestedShape(value: unknown): Shape {
  const shape: number[] = [];
  // The limit ends the walk on an array that contains itself.
  for (let item = value; isList(item) && shape.length < 16; item = item[0]) shape.push(item.length);
  return shape;
}

/** `value` limited to the range from `low` to `high`. NaN stays NaN. */
export function clamp(value: number, low: number, high: number): number {
  return value < low ? low : value > high ? high : value;
}

/** The bytes that one value of a space's leaf takes. */
export function byteSize({ dtype, size }: { dtype: Dtype; size: number }): number {
  return size * ARRAY_TYPES[dtype].BYTES_PER_ELEMENT;
}

const DTYPES = Object.keys(ARRAY_TYPES) as Dtype[];

/** The element type of `value`, if it is one of these typed arrays. */
export function dtypeOf(value: unknown): Dtype | undefined {
  return DTYPES.find((dtype) => value instanceof ARRAY_TYPES[dtype]);
}
