import crc32c from "crc-32/crc32c.js";
import { Buffer, join, readdirSync, rmSync } from "../../../host/node.js";
import { LogFile, keepCopy, rewind, sizeOfFile, startsWith, type FileMark } from "../log-file.js";
import type { LogRow } from "../log-value.js";
import type { FileFormat, FileWriter } from "../run-files.js";
import { encodeRestart, encodeRow, encodeVersion } from "../tensorboard/encode-event.js";

/** A run's event files are read in the order of their stamps. */
type Mark = FileMark & { stamp: number };

const FILE_NAME = /^events\.out\.tfevents\.(\d+)\.steady-rl$/;

function pathOf(folder: string, stamp: number): string {
  return join(folder, `events.out.tfevents.${Math.trunc(stamp)}.steady-rl`);
}

function pathsAfter(folder: string, mark: Mark): string[] {
  return readdirSync(folder)
    .filter((name) => Number(FILE_NAME.exec(name)?.[1]) > mark.stamp)
    .map((name) => join(folder, name));
}

/** Event files for TensorBoard. */
export const format: FileFormat<Mark> = {
  start: (folder) => TensorBoardWriter.start(folder, Date.now(), 0),

  holds: (folder, mark) => startsWith(pathOf(folder, mark.stamp), mark),

  goesPast: (folder, mark) =>
    sizeOfFile(pathOf(folder, mark.stamp)) > mark.bytes || pathsAfter(folder, mark).length > 0,

  resume(folder, mark, timestep) {
    const laterPaths = pathsAfter(folder, mark);
    for (const path of laterPaths) {
      keepCopy(path);
      rmSync(path);
    }
    if (!rewind(pathOf(folder, mark.stamp), mark) && laterPaths.length === 0) {
      return new TensorBoardWriter(folder, mark.stamp, mark);
    }
    // A running TensorBoard never reads a file's start again, but it does move on to a newer file.
    return TensorBoardWriter.start(folder, Math.max(Date.now(), mark.stamp + 1), timestep + 1);
  },
};

class TensorBoardWriter implements FileWriter<Mark> {
  readonly #file: LogFile;
  readonly #stamp: number;

  constructor(folder: string, stamp: number, mark?: FileMark) {
    this.#file = new LogFile(pathOf(folder, stamp), mark);
    this.#stamp = stamp;
  }

  static start(folder: string, stamp: number, forgetFrom: number): TensorBoardWriter {
    const writer = new TensorBoardWriter(folder, stamp);
    writer.#append(encodeVersion());
    writer.#append(encodeRestart(forgetFrom));
    writer.flush();
    return writer;
  }

  get mark(): Mark {
    return { ...this.#file.mark, stamp: this.#stamp };
  }

  get isAtEnd(): boolean {
    return this.#file.isAtEnd;
  }

  write(row: LogRow, timestep: number): void {
    this.#append(encodeRow(row, timestep));
  }

  flush(): void {
    this.#file.flush();
  }

  /** A TFRecord: the length in 8 bytes and its checksum, then the event and its checksum. */
  #append(event: Uint8Array): void {
    const record = Buffer.allocUnsafe(event.length + 16);
    record.writeUInt32LE(event.length, 0);
    record.writeUInt32LE(0, 4);
    record.writeUInt32LE(maskedChecksum(record.subarray(0, 8)), 8);
    record.set(event, 12);
    record.writeUInt32LE(maskedChecksum(event), event.length + 12);
    this.#file.append(record);
  }
}

function maskedChecksum(bytes: Uint8Array): number {
  const checksum = crc32c.buf(bytes);
  return (((checksum >>> 15) | (checksum << 17)) + 0xa282ead8) >>> 0;
}
