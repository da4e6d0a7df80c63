import type { Wrapping } from "../../core/acting/wrapping.js";
import { isList, type Serializable } from "../../core/index.js";
import { crc32, isDeepStrictEqual } from "../../host/platform.js";
import type { Env } from "../env.js";
import { recordWrappers } from "../wrappers/env/record-wrappers.js";
import { layersOf } from "./env-results.js";
import type { RoleJson } from "../multi-agent/world-layout.js";

/** What tells whether a saved state is an env's own. */
export interface EnvKind {
  /** The classes of the env and of its wrappers. */
  classes: string;
  /** A checksum of the options that it was made with; null if the user's own code made it. */
  options: number | null;
  provenance?: Serializable;
  wrapping: Wrapping;
  /** If it is a packed world. */
  worldRoles?: readonly RoleJson[];
}

/** Of a long list, such as a price series, about this many items are looked at. */
const SAMPLES = 256;
const MAX_DEPTH = 4;

const CHECKSUMS = new WeakMap<Env, number>();

export function noteOptions(env: Env, options: object): void {
  CHECKSUMS.set(env, checksum(options, 0, 0));
}

export function kindOf(env: Env): EnvKind {
  const layers = layersOf(env);
  return {
    classes: layers.map((layer) => layer.constructor?.name).join(" around "),
    options: layers.map((layer) => CHECKSUMS.get(layer)).find((sum) => sum !== undefined) ?? null,
    provenance: layers.find((layer) => layer.provenance !== undefined)?.provenance,
    wrapping: recordWrappers(env),
    worldRoles: (layers as Partial<EnvKind>[]).find((layer) => layer.worldRoles)?.worldRoles,
  };
}

/** Stands for episodes that do not say where they are from, among others that do. */
export const UNKNOWN_ORIGIN = { episodes: "of unknown origin" };

/** Each distinct record once, where it came last. */
export function distinctProvenance(records: readonly Serializable[]): Serializable[] {
  const kept: Serializable[] = [];
  for (const record of records.toReversed()) {
    if (record === undefined || kept.some((other) => isDeepStrictEqual(other, record))) continue;
    kept.unshift(record);
  }
  return kept;
}

function checksum(value: unknown, depth: number, sum: number): number {
  if (typeof value !== "object" || value === null) return crc32(`${String(value)},`, sum);
  if (depth > MAX_DEPTH) return sum;
  if (isList(value)) {
    const stride = Math.ceil(value.length / SAMPLES);
    sum = crc32(`[${value.length}`, sum);
    for (let i = 0; i < value.length; i += stride) sum = checksum(value[i], depth + 1, sum);
    return sum;
  }
  const parts = value as Record<string, unknown>;
  const keys = Object.keys(parts).filter((key) => parts[key] !== undefined);
  return keys.sort().reduce((next, key) => checksum(parts[key], depth + 1, crc32(key, next)), sum);
}
