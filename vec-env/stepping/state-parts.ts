import { bytesOf, isList, isRecord } from "../../core/index.js";
import { crc32 } from "../../host/platform.js";

/** Short texts for the parts of a state, by path, so that two states can be compared part by part. */
export type Parts = Record<string, string>;

/** A list or an object with more entries, such as a grid or a price series, is one part. */
const MAX_ENTRIES = 64;
const MAX_DEPTH = 12;
const MAX_TEXT = 40;

export function partsOf(state: unknown, root = "state"): Parts {
  return Object.fromEntries(split(state, root, 0));
}

function split(value: unknown, path: string, depth: number): [string, string][] {
  const count = isList(value) ? value.length : isRecord(value) ? Object.keys(value).length : -1;
  if (count < 0 || count > MAX_ENTRIES || depth === MAX_DEPTH) return [[path, digestOf(value)]];
  const parts = Object.entries(value!).flatMap(([key, part]) =>
    split(part, `${path}.${key}`, depth + 1),
  );
  // Its shape is a part too, since two states are compared only in the paths that both have.
  if (!isList(value)) return [...parts, [path, digestOf(Object.keys(value!).sort())]];
  return parts.length > MAX_ENTRIES
    ? [[path, digestOf(value)]]
    : [...parts, [path, `a list of ${count}`]];
}

/** A small value as it is written, and a checksum of any other. */
export function digestOf(value: unknown): string {
  const isSmall = Object(value) !== value && String(value).length <= MAX_TEXT;
  return isSmall ? String(value) : `#${checksum(value, 0, new Set()).toString(16)}`;
}

/** The paths of the parts that were the same at the start and at the end of a run. */
export function constantParts(start: Parts, end: Parts): string[] {
  return Object.keys(start).filter((path) => start[path] === end[path]);
}

/** Says how a part differs, as in "state.size is 9, not 1". */
export function describePart(path: string, given: string, saved: string): string {
  return [given, saved].some((text) => text.startsWith("#"))
    ? `${path} differs`
    : `${path} is ${given}, not ${saved}`;
}

function checksum(value: unknown, sum: number, outer: Set<unknown>): number {
  if (typeof value !== "object" || value === null) return crc32(`${String(value)},`, sum);
  if (ArrayBuffer.isView(value)) return crc32(bytesOf(value), sum);
  if (Array.isArray(value) && value.every((item) => typeof item === "number"))
    return crc32(`[${value.join()}]`, sum);
  if (outer.has(value)) return sum;
  outer.add(value);
  for (const [key, part] of Object.entries(value)) sum = checksum(part, crc32(key, sum), outer);
  outer.delete(value);
  return sum;
}
