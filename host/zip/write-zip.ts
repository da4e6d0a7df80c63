// The zip libraries that run in a browser either stop at 4 GiB or take their checksums in
// JavaScript, which triples the time of a save. The records are those of PKWARE's APPNOTE.TXT, 4.3.
import { crc32 } from "../platform.js";

export const SIGNATURES = {
  file: 0x04034b50,
  entry: 0x02014b50,
  end64: 0x06064b50,
  locator: 0x07064b50,
  end: 0x06054b50,
};
/** In a field of 4 bytes: the value is in the zip64 record. */
export const ELSEWHERE = 0xffffffff;

const [VERSION, UTF8_NAMES] = [45, 0x800];
/** 1 January 2000. A fixed date makes equal models equal files. */
const DATE = (20 << 9) | (1 << 5) | 1;

const checksums = new WeakMap<readonly Uint8Array[], number>();

/** The CRC-32 of a file, whose pieces may not change afterwards. It is taken once. */
export function checksumOf(pieces: readonly Uint8Array[]): number {
  // Given no bytes, zlib may start a checksum anew.
  const add = (sum: number, piece: Uint8Array): number => (piece.length ? crc32(piece, sum) : sum);
  if (!checksums.has(pieces)) checksums.set(pieces, pieces.reduce(add, 0));
  return checksums.get(pieces)!;
}

/** The pieces of a zip64, which share the files' memory. Weights hardly compress, so they are stored. */
export function zipPieces(files: ReadonlyMap<string, readonly Uint8Array[]>): Uint8Array[] {
  const [body, directory]: Uint8Array[][] = [[], []];
  let offset = 0;
  for (const [path, pieces] of files) {
    const name = new TextEncoder().encode(path);
    const size = lengthOf(pieces);
    const facts = [
      ...fields(2, VERSION, UTF8_NAMES, 0, 0, DATE),
      ...fields(4, checksumOf(pieces), ELSEWHERE, ELSEWHERE),
      ...fields(2, name.length),
    ];
    const header = record("file", facts, fields(2, 20), name, zip64(size, size));
    const place = [...fields(2, 28, 0, 0, 0), ...fields(4, 0, ELSEWHERE)];
    directory.push(
      record("entry", fields(2, VERSION), facts, place, name, zip64(size, size, offset)),
    );
    body.push(header, ...pieces);
    offset += header.length + size;
  }
  const [count, size] = [files.size, lengthOf(directory)];
  const head = [...fields(8, 44), ...fields(2, VERSION, VERSION), ...fields(4, 0, 0)];
  return body.concat(directory, [
    record("end64", head, fields(8, count, count, size, offset)),
    record("locator", fields(4, 0), fields(8, offset + size), fields(4, 1)),
    record("end", fields(2, 0, 0, 0xffff, 0xffff), fields(4, ELSEWHERE, ELSEWHERE), fields(2, 0)),
  ]);
}

function lengthOf(pieces: readonly Uint8Array[]): number {
  return pieces.reduce((length, piece) => length + piece.length, 0);
}

function record(kind: keyof typeof SIGNATURES, ...parts: Iterable<number>[]): Uint8Array {
  return Uint8Array.from([fields(4, SIGNATURES[kind]), ...parts].flatMap((part) => [...part]));
}

function zip64(...values: number[]): number[] {
  return [...fields(2, 1, 8 * values.length), ...fields(8, ...values)];
}

/** Little-endian numbers of `width` bytes each. */
function fields(width: number, ...values: number[]): number[] {
  const bytes: number[] = [];
  for (const value of values) for (let i = 0; i < width; i++) bytes.push((value / 256 ** i) & 255);
  return bytes;
}
