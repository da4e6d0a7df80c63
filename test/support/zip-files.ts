import { buffer } from "node:stream/consumers";
import { ZipFile } from "yazl";
import { ZipReader } from "../../host/zip/read-zip.js";

export type Files = Record<string, Buffer>;

export function unzip(bytes: Uint8Array): Promise<Files> {
  return ZipReader.open(Buffer.from(bytes), async (reader) => {
    const files: Files = {};
    for (const name of reader.names) files[name] = Buffer.from(await reader.read(name, Infinity));
    return files;
  });
}

/** Zips with compression, as a user's own tool would. */
export function zip(files: Files, options = {}): Promise<Buffer> {
  const archive = new ZipFile();
  for (const [name, bytes] of Object.entries(files)) archive.addBuffer(bytes, name, options);
  archive.end();
  return buffer(archive.outputStream);
}
