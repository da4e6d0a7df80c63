/** The layout of a checkpoint, the limits of the files that we read, and their faults. See docs/saving.md. */
export const FORMAT = "steady-rl";
export const FORMAT_VERSION = 1;
export const MANIFEST_FILE = "model.json";

export const MIB = 2 ** 20;

export const LIMITS = {
  /** Of model.json, and of the header of each tensor file. */
  jsonBytes: 64 * MIB,
  /** Of the numbers in one tensor file. Larger models take more files. */
  tensorFileBytes: 256 * MIB,
  files: 4096,
  depth: 64,
  /** A compressed file may unpack to `freeBytes` plus `expansion` times its own size. */
  freeBytes: 64 * MIB,
  expansion: 100,
} as const;

/** The contents of model.json. */
export interface Manifest {
  format: typeof FORMAT;
  version: number;
  /** Checksums outlive a new zip, and tie the files of one model to each other. */
  tensorFiles: { name: string; crc32: number }[];
  /** Of `JSON.stringify(state)`, so that white space does not count. */
  stateCrc32: number;
  state: unknown;
}

/** Says what is wrong with a file, in words that follow "Cannot load <path>: ". */
export class FormatError extends Error {}

export function damaged(what: string): FormatError {
  return new FormatError(`it is damaged (${what}). Use another copy or an earlier checkpoint.`);
}

export function inMebibytes(bytes: number): string {
  return `${Math.ceil(bytes / MIB)} MiB`;
}

/** Runs `read`, and makes what it finds wrong name the part of the file. */
export function readingPart<Result>(name: string, read: () => Result): Result {
  try {
    return read();
  } catch (error) {
    throw inPart(name, error);
  }
}

export function inPart(name: string, cause: unknown): unknown {
  if (!(cause instanceof FormatError)) return cause;
  return new FormatError(`in ${name}, ${cause.message}`, { cause });
}
