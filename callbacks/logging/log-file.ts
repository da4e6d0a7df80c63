import { GrowingFile, sizeOfFile } from "../../host/files/growing-file.js";
import {
  basename,
  copyFileSync,
  createReadStream,
  dirname,
  existsSync,
  join,
  mkdirSync,
  renameSync,
  rmSync,
  truncateSync,
} from "../../host/node.js";
import { crc32 } from "../../host/platform.js";

export { sizeOfFile };

/** How far a file had been written. The checksum tells it from another run's file of that name. */
export type FileMark = { bytes: number; checksum: number };

/** A growing file that a run can go back into. */
export class LogFile extends GrowingFile {
  #mark: FileMark;

  /** Goes on from `mark`, or starts a new file. */
  constructor(path: string, mark: FileMark = { bytes: 0, checksum: 0 }) {
    super(path);
    this.#mark = mark;
  }

  /** The end of all records, with those that still wait. */
  get mark(): FileMark {
    return this.#mark;
  }

  /** False if something else has changed the file's length. */
  get isAtEnd(): boolean {
    return sizeOfFile(this.path) + this.waitingBytes === this.#mark.bytes;
  }

  override append(record: Uint8Array): boolean {
    if (!super.append(record)) return false;
    const { bytes, checksum } = this.#mark;
    this.#mark = { bytes: bytes + record.length, checksum: crc32(record, checksum) };
    return true;
  }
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

/** A free place in `superseded/` for a file, under a name that readers skip. */
export function supersededPath(path: string): string {
  const folder = join(dirname(path), "superseded");
  mkdirSync(folder, { recursive: true });
  for (let stamp = Date.now(); ; stamp++) {
    const place = join(folder, `${stamp}-${basename(path).replace("tfevents", "tf")}`);
    if (!existsSync(place)) return place;
  }
}

/** Keeps a log that is about to lose rows. */
export function keepCopy(path: string): void {
  copyFileSync(path, supersededPath(path));
}

/** Drops what was written after `mark`, and says whether there was any. */
export function rewind(path: string, mark: { bytes: number }): boolean {
  if (sizeOfFile(path) === mark.bytes) return false;
  // A file that is busy fails here, and not after yet another copy.
  truncateSync(path, sizeOfFile(path));
  keepCopy(path);
  truncateSync(path, mark.bytes);
  return true;
}

/** Replaces a log, all at once, by the file that `fill` writes. */
export function replaceLog(path: string, fill: (temporary: string) => void): void {
  const temporary = `${path}.tmp`;
  try {
    fill(temporary);
    renameSync(temporary, path);
  } finally {
    rmSync(temporary, { force: true });
  }
}
