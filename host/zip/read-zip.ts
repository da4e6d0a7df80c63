import { damaged, FormatError, inMebibytes, LIMITS } from "../../core/file-format.js";
import { withBytes, type ByteSource } from "../files/byte-source.js";
import { crc32 } from "../platform.js";
import { dataOffset, readDirectory, type Entry } from "./directory.js";

const [STORED, DEFLATED] = [0, 8];

/** An open zip file, which unpacks only what is asked for and only up to its limits. */
export class ZipReader {
  readonly #source: ByteSource;
  readonly #entries: Map<string, Entry>;
  readonly #expansion: number;
  #bytesLeft: number;

  private constructor(source: ByteSource, entries: Map<string, Entry>, expansion: number) {
    this.#source = source;
    this.#entries = entries;
    this.#expansion = expansion;
    this.#bytesLeft = LIMITS.freeBytes + expansion * source.size;
  }

  /** Opens a file or bytes for as long as `use` runs. */
  static open<T>(
    source: string | Uint8Array,
    use: (zip: ZipReader) => Promise<T>,
    expansion: number = LIMITS.expansion,
  ): Promise<T> {
    return withBytes(source, async (bytes) =>
      use(new ZipReader(bytes, await readDirectory(bytes), expansion)),
    );
  }

  get names(): string[] {
    return [...this.#entries.keys()];
  }

  /** The bytes that one of `names` says that it unpacks to. */
  sizeOf(name: string): number {
    return this.#entries.get(name)!.size;
  }

  /** The CRC-32 of one of `names`, which `read` holds its bytes to. */
  checksumOf(name: string): number {
    return this.#entries.get(name)!.crc32;
  }

  /** Unpacks one file and checks it against the zip's checksum. */
  async read(name: string, maxBytes: number): Promise<Uint8Array> {
    const entry = this.#entries.get(name);
    if (!entry) throw damaged(`${name} is missing`);
    const { size } = entry;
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

    const bytes = await this.#unpack(name, entry);
    if (bytes.length !== size || crc32(bytes) !== entry.crc32)
      throw damaged(`${name} fails its checksum`);
    return bytes;
  }

  async #unpack(name: string, entry: Entry): Promise<Uint8Array> {
    const { method, isEncrypted, size, packedSize } = entry;
    if (isEncrypted || (method !== STORED && method !== DEFLATED)) {
      throw new FormatError(
        `${name} is ${isEncrypted ? "encrypted" : "compressed in an unusual way"}. Zip the files ` +
          `again, with no password and the usual compression (deflate).`,
      );
    }
    // Deflate adds little to what it cannot shrink, so `size` bounds the work.
    if (packedSize > 2 * size + 1024) throw damaged(`${name} has too many bytes`);
    const packed = await this.#source.read(await dataOffset(this.#source, entry), packedSize);
    if (method === STORED) return packed;

    const bytes = new Uint8Array(size);
    let length = 0;
    const write = (chunk: Uint8Array): void => {
      if (length + chunk.length > size) throw damaged(`${name} has too many bytes`);
      bytes.set(chunk, length);
      length += chunk.length;
    };
    const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate-raw"));
    await stream.pipeTo(new WritableStream({ write }));
    return bytes.subarray(0, length);
  }
}

/** The last part of a name in a zip, which has forward slashes on every system. */
export function baseName(name: string): string {
  return name.slice(name.lastIndexOf("/") + 1);
}
