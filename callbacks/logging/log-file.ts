import {
  appendFileSync,
  copyFileSync,
  createReadStream,
  mkdirSync,
  statSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { crc32 } from "node:zlib";
import { cannotWrite } from "../../vec-env/files/cannot-write.js";

/** How far a file had been written. The checksum tells it from another run's file of that name. */
export type FileMark = { bytes: number; checksum: number };

const MAX_BUFFERED_BYTES = 1 << 20;

/** A file that grows by whole records. It is open only during a flush, so it needs no closing. */
export class LogFile {
  readonly path: string;
  #mark: FileMark;
  #buffered: Uint8Array[] = [];
  #bufferedBytes = 0;

  /** Goes on from `mark`, or starts an empty file. */
  constructor(path: string, mark?: FileMark) {
    this.path = path;
    this.#mark = mark ?? { bytes: 0, checksum: 0 };
    if (!mark) writeFileSync(path, "", { flag: "wx" });
  }

  /** The end of what has been flushed. */
  get mark(): FileMark {
    return this.#mark;
  }

  append(record: Uint8Array): void {
    this.#buffered.push(record);
    this.#bufferedBytes += record.length;
    if (this.#bufferedBytes > MAX_BUFFERED_BYTES) this.flush();
  }

  flush(): void {
    if (this.#buffered.length === 0) return;
    const records = Buffer.concat(this.#buffered);
    appendWhole(this.path, records);
    const { bytes, checksum } = this.#mark;
    this.#mark = { bytes: bytes + records.length, checksum: crc32(records, checksum) };
    this.#buffered = [];
    this.#bufferedBytes = 0;
  }
}

/** Appends all of `data` or, as on a full disk, none of it. */
export function appendWhole(path: string, data: string | Uint8Array): void {
  const size = sizeOfFile(path);
  try {
    appendFileSync(path, data);
  } catch (error) {
    if (sizeOfFile(path) > size) truncateSync(path, size);
    throw cannotWrite(path, error);
  }
}

/** 0 for a file that is not there. */
export function sizeOfFile(path: string): number {
  return statSync(path, { throwIfNoEntry: false })?.size ?? 0;
}

/** Whether the file begins with what had been written at `mark`. */
export async function startsWith(path: string, mark: FileMark): Promise<boolean> {
  if (!(mark.bytes > 0 && sizeOfFile(path) >= mark.bytes)) return false;
  let checksum = 0;
  for await (const chunk of createReadStream(path, { end: mark.bytes - 1 })) {
    checksum = crc32(chunk as Buffer, checksum);
  }
  return checksum === mark.checksum;
}

/** A place in `superseded/` for a file, under a name that readers skip. */
export function supersededPath(path: string): string {
  const folder = join(dirname(path), "superseded");
  mkdirSync(folder, { recursive: true });
  return join(folder, `${Date.now()}-${basename(path).replace("tfevents", "tf")}`);
}

/** Keeps a log that is about to lose rows. */
export function keepCopy(path: string): void {
  copyFileSync(path, supersededPath(path));
}

/** Drops what was written after `mark`, and says whether there was any. */
export function rewind(path: string, mark: { bytes: number }): boolean {
  if (sizeOfFile(path) === mark.bytes) return false;
  keepCopy(path);
  truncateSync(path, mark.bytes);
  return true;
}
