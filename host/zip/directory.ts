import { FormatError, LIMITS, damaged } from "../../core/file-format.js";
import type { ByteSource } from "../files/byte-source.js";
import { ELSEWHERE, SIGNATURES } from "./write-zip.js";

export interface Entry {
  readonly method: number;
  readonly isEncrypted: boolean;
  readonly crc32: number;
  readonly size: number;
  readonly packedSize: number;
  /** Of its header. */
  readonly offset: number;
}

export class NotAZip extends FormatError {}

/** The last record, the locator before it, and the longest comment after it. */
const TAIL_BYTES = 22 + 20 + 0xffff;
const MAX_DIRECTORY_BYTES = 2 ** 24;

/** The files of a zip, by name. */
export async function readDirectory(source: ByteSource): Promise<Map<string, Entry>> {
  const { count, start, length } = await findDirectory(source);
  if (count > LIMITS.files) {
    throw new FormatError(`it holds over ${LIMITS.files} files, which no model does.`);
  }
  if (length > MAX_DIRECTORY_BYTES) throw damaged("its list of files");
  let bytes = await source.read(start, length);
  const entries = new Map<string, Entry>();
  for (let i = 0; i < count; i++) {
    const field = fieldsOf(bytes, "entry");
    const nameEnd = 46 + field(28, 2);
    const extraEnd = nameEnd + field(30, 2);
    let at = nameEnd;
    while (at + 4 <= extraEnd && field(at, 2) !== 1) at += 4 + field(at + 2, 2);
    // The zip64 record holds, in this order, those values that say they are there.
    const [size, packedSize, offset] = [24, 20, 42].map((place) =>
      field(place, 4) === ELSEWHERE ? field((at += 8) - 4, 8) : field(place, 4),
    );
    const name = new TextDecoder().decode(bytes.subarray(46, nameEnd)).replaceAll("\\", "/");
    const [isEncrypted, method, crc32] = [field(8, 2) % 2 === 1, field(10, 2), field(16, 4)];
    entries.set(name, { method, isEncrypted, crc32, size, packedSize, offset });
    bytes = bytes.subarray(extraEnd + field(32, 2));
  }
  return entries;
}

/** Where the packed bytes of `entry` begin. */
export async function dataOffset(source: ByteSource, { offset }: Entry): Promise<number> {
  const field = fieldsOf(await source.read(offset, 30), "file");
  return offset + 30 + field(26, 2) + field(28, 2);
}

async function findDirectory(
  source: ByteSource,
): Promise<{ count: number; start: number; length: number }> {
  const field = fieldsOf(await source.read(Math.max(0, source.size - TAIL_BYTES), TAIL_BYTES));
  const last = Math.min(source.size, TAIL_BYTES) - 22;
  let at = last;
  while (at >= 0 && (field(at, 4) !== SIGNATURES.end || field(at + 20, 2) !== last - at)) at--;
  if (at < 0) {
    throw new NotAZip(
      "it is cut off, or is not a zip file. Copy it again or use an earlier checkpoint.",
    );
  }
  if (at < 20 || field(at - 20, 4) !== SIGNATURES.locator) {
    return { count: field(at + 10, 2), length: field(at + 12, 4), start: field(at + 16, 4) };
  }
  const wide = fieldsOf(await source.read(field(at - 12, 8), 56), "end64");
  return { count: wide(32, 8), length: wide(40, 8), start: wide(48, 8) };
}

/** Reads little-endian numbers from `bytes`, which must begin a record of any `kind` given. */
function fieldsOf(
  bytes: Uint8Array,
  kind?: keyof typeof SIGNATURES,
): (at: number, width: number) => number {
  const field = (at: number, width: number): number => {
    if (at + width > bytes.length) throw damaged("its list of files");
    let value = 0;
    for (let i = width - 1; i >= 0; i--) value = value * 256 + bytes[at + i];
    return value;
  };
  if (kind && field(0, 4) !== SIGNATURES[kind]) throw damaged("its list of files");
  return field;
}
