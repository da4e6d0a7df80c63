import { closeSync, openSync, readSync, readdirSync, statSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import { fileURLToPath } from "node:url";
import { crc32 } from "node:zlib";
import { isRecord, mapValues } from "../../core/serializable.js";
import { isModulePath } from "../env-source.js";

/** Some settings from one source, such as a file or a flag. */
export type Layer = Readonly<Record<string, unknown>>;

/** The settings that name a folder to write to. */
export const OUTPUTS = ["logDir", "tensorboardLog"];
/** The settings that hold either a name or the path of a module. */
export const MODULES = ["algo", "env", "policy"];
/** The settings that hold the path of a file to read. */
export const FILES = ["from", "prices", "expertDataset", "objective"];
/** The settings in which any text, at any depth, may name a file to read. */
const NESTED = ["envOptions", "wrappers", "policyKwargs", "augment"];

const PIECE_BYTES = 2 ** 18;
/** A larger file or folder is sampled, so that a run starts at once. */
const MAX_PIECES = 128;

/** The settings, with `change` applied to each text that may be a path. */
export function mapPaths(
  settings: Layer,
  change: (text: string, setting: string) => string,
): Layer {
  const visit = (value: unknown, setting: string): unknown => {
    // A separator such as "." or "/" is a folder's name too.
    if (typeof value === "string")
      return /[\p{L}\p{N}]/u.test(value) ? change(value, setting) : value;
    if (Array.isArray(value)) return value.map((item) => visit(item, setting));
    return isRecord(value) ? mapValues(value, (item) => visit(item, setting)) : value;
  };
  const mayHoldPath = (value: unknown, name: string): boolean =>
    MODULES.includes(name) ? isModulePath(value) : [...FILES, ...NESTED, ...OUTPUTS].includes(name);
  return mapValues(settings, (value, name) =>
    mayHoldPath(value, name) ? visit(value, name) : value,
  );
}

/** The absolute path that a setting holds, if it holds one. */
export function pathIn(value: unknown): string | undefined {
  if (typeof value !== "string") return undefined;
  if (isAbsolute(value)) return value;
  try {
    return value.startsWith("file:/") ? fileURLToPath(value) : undefined;
  } catch {
    return undefined;
  }
}

/** Tells one file's or folder's contents from another's. Undefined if there is neither to read. */
export function checksumOf(path: string): string | undefined {
  try {
    const found = statSync(path);
    if (found.isFile()) return sumOfFile(path, MAX_PIECES, 0).toString(16);
    if (!found.isDirectory()) return undefined;
    const names = readdirSync(path)
      .filter((name) => !name.startsWith("."))
      .sort();
    const files = names.slice(0, MAX_PIECES).map((name) => join(path, name));
    return files.reduce((sum, file) => sumOfFile(file, 1, sum), crc32(names.join())).toString(16);
  } catch {
    return undefined;
  }
}

function sumOfFile(path: string, maxPieces: number, before: number): number {
  const found = statSync(path, { throwIfNoEntry: false });
  if (!found?.isFile()) return before;
  const piece = Buffer.allocUnsafe(PIECE_BYTES);
  const stride = Math.max(PIECE_BYTES, Math.ceil(found.size / maxPieces));
  const file = openSync(path, "r");
  try {
    let sum = crc32(String(found.size), before);
    for (let at = 0; at < found.size; at += stride) {
      sum = crc32(piece.subarray(0, readSync(file, piece, 0, PIECE_BYTES, at)), sum);
    }
    return sum;
  } finally {
    closeSync(file);
  }
}
