import {
  ARRAY_TYPES,
  LIMITS,
  bytesOf,
  damaged,
  joinBytes,
  sizeOf,
  dtypeOf,
} from "../../core/index.js";
import type { Dtype, Shape, TypedArray } from "../../core/index.js";
import { allows, type JsonSchema } from "../../core/options/index.js";
import { keepBytes } from "./unchanging.js";

export interface Tensor {
  name: string;
  shape: Shape;
  data: TypedArray;
}

const CODES: Record<Dtype, string> = {
  float32: "F32",
  float64: "F64",
  int8: "I8",
  int16: "I16",
  int32: "I32",
  uint8: "U8",
  uint16: "U16",
  uint32: "U32",
};
const DTYPES = Object.keys(CODES) as Dtype[];

const SMALL_BYTES = 2 ** 16;
const SPACE = 32;

type Header = Record<string, { dtype: string; shape: Shape; data_offsets: [number, number] }>;

const SIZES: JsonSchema = { type: "array", items: { type: "integer", minimum: 0 } };
const HEADER: JsonSchema = {
  type: "object",
  additionalProperties: {
    type: "object",
    properties: {
      dtype: { enum: Object.values(CODES) },
      shape: SIZES,
      data_offsets: { ...SIZES, minItems: 2, maxItems: 2 },
    },
    required: ["dtype", "shape", "data_offsets"],
  },
};

/** The pieces of a safetensors file: the header's length with a JSON header, then the numbers. */
export function encodeSafetensors(tensors: readonly Tensor[]): Uint8Array[] {
  // Widest first, so that every tensor is aligned without the gaps that the format forbids.
  const sorted = tensors.toSorted((a, b) => b.data.BYTES_PER_ELEMENT - a.data.BYTES_PER_ELEMENT);
  let end = 0;
  const entries = sorted.map(({ name, shape, data }) => [
    name,
    { dtype: CODES[dtypeOf(data)!], shape, data_offsets: [end, (end += data.byteLength)] },
  ]);
  const json = new TextEncoder().encode(JSON.stringify(Object.fromEntries(entries)));
  const header = new Uint8Array(8 + Math.ceil(json.length / 8) * 8).fill(SPACE);
  new DataView(header.buffer).setBigUint64(0, BigInt(header.length - 8), true);
  header.set(json, 8);
  return [header, ...inPieces(sorted.map(({ data }) => data))];
}

/** The bytes of `arrays` as they are now. Each piece costs a write, so small neighbours share one. */
function inPieces(arrays: readonly TypedArray[]): Uint8Array[] {
  const pieces: Uint8Array[] = [];
  const small: Uint8Array[] = [];
  for (const array of arrays) {
    if (array.byteLength < SMALL_BYTES) small.push(bytesOf(array));
    else pieces.push(joinBytes(small.splice(0)), keepBytes(array));
  }
  return [...pieces, joinBytes(small)].filter((piece) => piece.length > 0);
}

/** The tensors of a safetensors file, each in memory of its own. */
export function decodeSafetensors(file: Uint8Array): Tensor[] {
  const view = new DataView(file.buffer, file.byteOffset);
  const headerBytes = file.length < 8 ? Infinity : Number(view.getBigUint64(0, true));
  if (headerBytes > Math.min(file.length - 8, LIMITS.jsonBytes)) throw damaged("a tensor header");
  const header = JSON.parse(new TextDecoder().decode(file.subarray(8, 8 + headerBytes))) as Header;
  if (!allows(HEADER, header)) throw damaged("a tensor header");

  const body = file.subarray(8 + headerBytes);
  let unread = body.length;
  return Object.entries(header).map(([name, { dtype: code, shape, data_offsets: offsets }]) => {
    const ArrayType = ARRAY_TYPES[DTYPES.find((dtype) => CODES[dtype] === code)!];
    const bytes = body.subarray(...offsets);
    // Tensors that overlap could otherwise claim far more memory than the file's size.
    unread -= bytes.length;
    if (unread < 0 || bytes.length !== sizeOf(shape) * ArrayType.BYTES_PER_ELEMENT) {
      throw damaged(`the size of the tensor ${name}`);
    }
    return { name, shape, data: new ArrayType(new Uint8Array(bytes).buffer) };
  });
}
