import { closeSync, open, read } from "node:fs";
import { PassThrough, Readable } from "node:stream";
import { promisify } from "node:util";
import { crc32 } from "node:zlib";
import type { Entry, ZipFile } from "yauzl";
import { damaged, FormatError, inMebibytes, LIMITS } from "./format.js";

/** Systems cut a longer read short. */
const MAX_READ_BYTES = 2 ** 31 - 2 ** 16;

/** A zip of files in pieces. Weights hardly compress, so they are stored; past 4 GiB it is a zip64. */
export async function zipStream(files: ReadonlyMap<string, readonly Buffer[]>): Promise<Readable> {
  const { ZipFile } = await import("yazl");
  const zip = new ZipFile();
  // A fixed date makes equal models equal files.
  const options = { compress: false, mtime: new Date(2000, 0, 1), forceDosTimestamp: true };
  for (const [name, pieces] of files) zip.addReadStream(Readable.from(pieces), name, options);
  zip.end();
  // Read as bytes, the stream would join all that is waiting into one Buffer, which ends at 4 GiB.
  return zip.outputStream.pipe(new PassThrough({ objectMode: true }));
}

/** An open zip file, which unpacks only what is asked for and only up to its limits. */
export class ZipReader {
  readonly #zip: ZipFile;
  readonly #entries = new Map<string, Entry>();
  readonly #descriptor: number | undefined;
  readonly #expansion: number;
  #bytesLeft: number;

  private constructor(zip: ZipFile, descriptor: number | undefined, expansion: number) {
    this.#zip = zip;
    this.#expansion = expansion;
    this.#descriptor = descriptor;
    this.#bytesLeft = LIMITS.freeBytes + expansion * zip.fileSize;
  }

  /** Opens a file or bytes for as long as `use` runs. */
  static async open<T>(
    source: string | Buffer,
    use: (zip: ZipReader) => Promise<T>,
    expansion: number = LIMITS.expansion,
  ): Promise<T> {
    const { fromFdPromise, fromBufferPromise } = await import("yauzl");
    const descriptor = typeof source === "string" ? await promisify(open)(source, "r") : undefined;
    const zip =
      descriptor === undefined
        ? await fromBufferPromise(source as Buffer)
        : await fromFdPromise(descriptor).catch((error: unknown) => {
            closeSync(descriptor);
            throw error;
          });
    try {
      if (zip.entryCount > LIMITS.files) {
        throw new FormatError(`it holds over ${LIMITS.files} files, which no model does.`);
      }
      const reader = new ZipReader(zip, descriptor, expansion);
      for await (const entry of zip.eachEntry()) reader.#entries.set(entry.fileName, entry);
      return await use(reader);
    } finally {
      zip.close();
    }
  }

  get names(): string[] {
    return [...this.#entries.keys()];
  }

  /** The bytes that one of `names` says that it unpacks to. */
  sizeOf(name: string): number {
    return this.#entries.get(name)!.uncompressedSize;
  }

  /** The CRC-32 of one of `names`, which `read` holds its bytes to. */
  checksumOf(name: string): number {
    return this.#entries.get(name)!.crc32;
  }

  /** Unpacks one file and checks it against the zip's checksum. */
  async read(name: string, maxBytes: number): Promise<Buffer> {
    const entry = this.#entries.get(name);
    if (!entry) throw damaged(`${name} is missing`);
    const size = entry.uncompressedSize;
    if (size > maxBytes) {
      throw new FormatError(
        `${name} unpacks to ${inMebibytes(size)}, over the limit of ${inMebibytes(maxBytes)}.`,
      );
    }
    this.#bytesLeft -= size;
    if (this.#bytesLeft < 0) {
      throw new FormatError(
        `it unpacks to over ${this.#expansion} times its size, as a zip bomb does. ` +
          `If you trust it, zip its files again without compression (zip -0).`,
      );
    }

    const bytes = await this.#unpack(entry);
    if (crc32(bytes) !== entry.crc32) throw damaged(`${name} fails its checksum`);
    return bytes;
  }

  async #unpack(entry: Entry): Promise<Buffer> {
    const isStored = entry.compressionMethod === 0 && !entry.isEncrypted();
    if (isStored && this.#descriptor !== undefined && entry.compressedSize <= MAX_READ_BYTES) {
      // A stream would read 16 KiB at a time, which takes several times as long.
      const header = await this.#zip.readLocalFileHeaderPromise(entry, { minimal: true });
      const buffer = Buffer.alloc(entry.compressedSize);
      await promisify(read)(this.#descriptor, buffer, 0, buffer.length, header.fileDataStart);
      return buffer;
    }
    // yauzl ends the stream with an error if it gives more or less than the size declared.
    const stream = await this.#zip.openReadStreamPromise(entry);
    return Buffer.concat((await stream.toArray()) as Buffer[]);
  }
}
