/** NumPy's .npy format (numpy.lib.format), for arrays of plain numbers. */
import { FormatError, inspect, sizeOf, dtypeOf } from "../../../core/index.js";
import type { Dtype, Shape, TypedArray } from "../../../core/index.js";
import { Buffer, asBuffer } from "../../../host/node.js";
import { readLiteral } from "../../../host/python/literal.js";
import { decodeNumbers, fromColumnMajor, shapeOf } from "../../../host/python/numpy.js";

/** `data` is flat and row-major. */
export interface NumpyArray {
  readonly shape: Shape;
  readonly data: TypedArray;
  /** Whether NumPy is to read its 0s and 1s as booleans. */
  readonly isBoolean?: boolean;
}

const MAGIC = Uint8Array.from("\x93NUMPY", (letter) => letter.charCodeAt(0));
/** NumPy itself reads no longer header by default. */
export const MAX_HEADER_BYTES = 10_000;
const ALIGNMENT = 64;

const CODES: Record<Dtype, string> = {
  float32: "f4",
  float64: "f8",
  int8: "i1",
  int16: "i2",
  int32: "i4",
  uint8: "u1",
  uint16: "u2",
  uint32: "u4",
};

/** The pieces of a .npy file. The second shares the array's memory. */
export function encodeNpy({ shape, data, isBoolean }: NumpyArray): Buffer[] {
  const descr = isBoolean ? "|b1" : `<${CODES[dtypeOf(data)!]}`;
  const fields = `{'descr': '${descr}', 'fortran_order': False, 'shape': (${shape.join(", ")},), }`;
  const start = MAGIC.length + 4;
  const header = Buffer.alloc(ALIGNMENT * Math.ceil((start + fields.length + 1) / ALIGNMENT), " ");
  header.set([...MAGIC, 1, 0]);
  header.writeUInt16LE(header.length - start, start - 2);
  header.write(fields, start);
  header.write("\n", header.length - 1);
  return [header, asBuffer(data)];
}

/** Reads a .npy file, whose memory it takes over, or throws a FormatError. Nothing is evaluated. */
export function decodeNpy(file: Buffer): NumpyArray {
  const { code, isFortran, shape, start } = readHeader(file);
  const bytes = file.subarray(start);
  const width = Number(code[2]);
  if (bytes.length !== sizeOf(shape) * width) {
    throw new FormatError(
      `it has ${bytes.length} bytes of data, but the shape ${inspect(shape)} of ${code}.`,
    );
  }
  if (code[0] === ">" && width > 1) bytes[`swap${(8 * width) as 16 | 32 | 64}`]();
  let data = decodeNumbers(bytes, code.slice(1));
  if (/[iu]8/.test(code) && data.every((x) => x === (x | 0))) data = new Int32Array(data);
  return isFortran ? fromColumnMajor({ shape, dtype: dtypeOf(data)!, data }) : { shape, data };
}

function readHeader(file: Buffer): {
  code: string;
  isFortran: boolean;
  shape: Shape;
  start: number;
} {
  const version = file[MAGIC.length];
  if (file.length < 12 || file.compare(MAGIC, 0, 6, 0, 6) || version < 1 || version > 3) {
    throw new FormatError("it is not a NumPy array of format 1, 2 or 3.");
  }
  const [first, length] = version === 1 ? [10, file.readUInt16LE(8)] : [12, file.readUInt32LE(8)];
  if (length > MAX_HEADER_BYTES) throw new FormatError(`its header takes ${length} bytes.`);
  // Python 2 wrote an L after a long integer.
  const text = file.toString("latin1", first, first + length).replace(/(?<=\d)L/g, "");
  const {
    descr,
    fortran_order: order,
    shape,
  } = Object(readLiteral(text)) as Record<string, unknown>;
  if (typeof order !== "boolean") throw new FormatError(`its header is ${inspect(text.trim())}.`);
  return { code: typeCode(descr), isFortran: order, shape: shapeOf(shape), start: first + length };
}

function typeCode(descr: unknown): string {
  const code = typeof descr === "string" ? descr : "";
  if (/^[<>|](b1|[iu][1248]|f[248])$/.test(code)) return code;
  if (/^.?O/.test(code)) {
    throw new FormatError(
      "it holds pickled Python objects, which could run code and are never read. In Python, save " +
        "it as one array of numbers, such as np.stack(rows).",
    );
  }
  if (/^.?[US]/.test(code)) {
    throw new FormatError(
      "it holds text, as where Stable-Baselines 2 lists the paths of image files. In Python, read " +
        "the images into one uint8 array [steps, height, width, channels], and save that.",
    );
  }
  throw new FormatError(`its type is ${inspect(descr)}, not booleans, integers or floats.`);
}
