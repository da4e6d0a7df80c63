import { ARRAY_TYPES, FormatError, inspect, sizeOf } from "../../core/index.js";
import type { Dtype, Shape, TypedArray } from "../../core/index.js";
import { Buffer } from "../node.js";
import { transpose } from "../../core/layout.js";
import { copyOut, inRowMajor } from "./strided.js";
import { isCallOf, listOf, unexpected } from "./values.js";

/** Row-major numbers. Booleans are uint8, float16 is float32, and 64-bit integers are float64. */
export interface NdArray {
  readonly shape: Shape;
  readonly dtype: Dtype;
  readonly data: TypedArray;
}

const MAX_AXES = 8;

/** By NumPy's code for a type: its kind, and its width in bytes. */
const DTYPES = new Map<string, Dtype>([
  ["b1", "uint8"],
  ["u1", "uint8"],
  ["u2", "uint16"],
  ["u4", "uint32"],
  ["u8", "float64"],
  ["i1", "int8"],
  ["i2", "int16"],
  ["i4", "int32"],
  ["i8", "float64"],
  ["f2", "float32"],
  ["f4", "float32"],
  ["f8", "float64"],
]);

/** Our type for a NumPy code such as `"<f4"`. */
export function dtypeOf(code: string): Dtype {
  const dtype = DTYPES.get(code.replace(/^[<|=]/, ""));
  if (dtype) return dtype;
  throw new FormatError(`it has an array of ${inspect(code)}, not of little-endian numbers.`);
}

/** The numbers in `bytes`, which the result may share. */
export function decodeNumbers(bytes: Uint8Array, code: string): TypedArray {
  const dtype = dtypeOf(code);
  const width = Number(code.at(-1));
  if (bytes.length % width > 0) throw new FormatError("it has an array that is cut off.");
  const { buffer, byteOffset } = bytes.byteOffset % width === 0 ? bytes : new Uint8Array(bytes);
  const place = [buffer as ArrayBuffer, byteOffset, bytes.length / width] as const;
  if (code.endsWith("f2")) return Float32Array.from(new Uint16Array(...place), fromHalf);
  if (code.endsWith("i8")) return Float64Array.from(new BigInt64Array(...place), Number);
  if (code.endsWith("u8")) return Float64Array.from(new BigUint64Array(...place), Number);
  return new ARRAY_TYPES[dtype](...place);
}

function fromHalf(bits: number): number {
  const [sign, exponent, fraction] = [bits >> 15 ? -1 : 1, (bits >> 10) & 31, (bits & 1023) / 1024];
  if (exponent === 31) return fraction ? NaN : sign * Infinity;
  return sign * (exponent ? (1 + fraction) * 2 ** (exponent - 15) : fraction * 2 ** -14);
}

export function isNdArray(value: unknown): boolean {
  return isCallOf(value, "_reconstruct", "_frombuffer", "scalar");
}

/** A pickled NumPy array or scalar, or a plain number. */
export function toNdArray(value: unknown): NdArray {
  if (typeof value === "number")
    return { shape: [], dtype: "float64", data: Float64Array.of(value) };
  if (isCallOf(value, "scalar")) return build(value.args[1], value.args[0], [], "C");
  if (isCallOf(value, "_frombuffer")) {
    const [bytes, dtype, shape, order, axes] = value.args;
    return order === "K"
      ? transposed(build(bytes, dtype, shape, "C"), shapeOf(axes))
      : build(bytes, dtype, shape, order);
  }
  if (!isCallOf(value, "_reconstruct")) throw unexpected(value, "an array");
  const [, shape, dtype, isFortran, bytes] = listOf(value.state);
  return build(bytes, dtype, shape, isFortran ? "F" : "C");
}

/** The elements of an array that must have `count` of them. */
export function numbersOf(value: unknown, count: number): TypedArray {
  const { data } = toNdArray(value);
  if (data.length === count) return data;
  throw new FormatError(`it has an array of ${data.length} numbers where one of ${count} belongs.`);
}

export function numberOf(value: unknown): number {
  return numbersOf(value, 1)[0];
}

/** A list of sizes or strides. */
export function shapeOf(value: unknown): Shape {
  const list = listOf(value);
  const shape = list.length <= MAX_AXES && list.map((length) => sizeIn(length));
  if (shape && shape.every((length) => Number.isSafeInteger(length) && length >= 0)) return shape;
  throw unexpected(value, `a shape of up to ${MAX_AXES} axes`);
}

function sizeIn(value: unknown): number {
  if (isCallOf(value, "scalar")) return numberOf(value);
  return typeof value === "number" ? value : NaN;
}

/** The code of a pickled `numpy.dtype`. */
export function codeOf(dtype: unknown): string {
  if (!isCallOf(dtype, "dtype") || typeof dtype.args[0] !== "string") {
    throw unexpected(dtype, "a dtype");
  }
  return (listOf(dtype.state)[1] === ">" ? ">" : "") + dtype.args[0];
}

function build(bytes: unknown, type: unknown, sizes: unknown, order: unknown): NdArray {
  const [code, shape] = [codeOf(type), shapeOf(sizes)];
  const dtype = dtypeOf(code);
  const data = decodeNumbers(bytesOf(bytes), code);
  if (data.length !== sizeOf(shape)) {
    throw new FormatError(`it has ${data.length} numbers for the shape ${inspect(shape)}.`);
  }
  if (order === "C") return { shape, dtype, data };
  if (order !== "F") throw unexpected(order, `the order "C" or "F"`);
  return fromColumnMajor({ shape, dtype, data });
}

/** A row-major copy of numbers that are in Fortran's order. */
export function fromColumnMajor({ shape, dtype, data }: NdArray): NdArray {
  const reversed = shape.map((_, axis) => shape.length - 1 - axis);
  return transposed({ shape: shape.toReversed(), dtype, data }, reversed);
}

function transposed({ shape, dtype, data }: NdArray, axes: Shape): NdArray {
  if (axes.length !== shape.length || !shape.every((_, axis) => axes.includes(axis))) {
    throw unexpected(axes, "an order of axes");
  }
  const array = transpose(inRowMajor(data, shape), axes);
  return { shape: array.shape, dtype, data: copyOut(array, data.slice()) };
}

/** Protocol 2 has no bytes, and writes them as text to be encoded. */
function bytesOf(value: unknown): Uint8Array {
  if (value instanceof Uint8Array) return value;
  const text = isCallOf(value, "encode") ? value.args[0] : isCallOf(value, "bytes") ? "" : value;
  if (typeof text !== "string") throw unexpected(value, "the bytes of an array");
  return Buffer.from(text, "latin1");
}
