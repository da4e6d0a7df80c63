import { open } from "../node.js";

/** A file or an array, to be read at any place. */
export interface ByteSource {
  readonly size: number;
  /** Bytes in memory of their own: fewer than `length` where the source ends first. */
  read(start: number, length: number): Promise<Uint8Array<ArrayBuffer>>;
}

/** Systems cut a longer read short. */
const MAX_READ_BYTES = 2 ** 30;

/** Opens a path or bytes for as long as `use` runs. */
export async function withBytes<Result>(
  source: string | Uint8Array,
  use: (bytes: ByteSource) => Promise<Result>,
): Promise<Result> {
  if (typeof source !== "string") {
    const read: ByteSource["read"] = async (start, length) =>
      new Uint8Array(source.subarray(start, start + length));
    return use({ size: source.length, read });
  }
  const file = await open(source, "r");
  try {
    const { size } = await file.stat();
    const read: ByteSource["read"] = async (start, length) => {
      const bytes = new Uint8Array(Math.max(0, Math.min(length, size - start)));
      for (let at = 0; at < bytes.length;) {
        const wanted = Math.min(bytes.length - at, MAX_READ_BYTES);
        const { bytesRead } = await file.read(bytes, at, wanted, start + at);
        if (bytesRead === 0) return bytes.subarray(0, at);
        at += bytesRead;
      }
      return bytes;
    };
    return await use({ size, read });
  } finally {
    await file.close();
  }
}
