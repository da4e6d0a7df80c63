// A web export is a WebAssembly module with three custom sections. docs/deployment.md describes it.
import type { NoiseRecipe } from "../core/acting/noise.js";
import type { Serializable } from "../core/serializable.js";
import type { SpaceJson } from "../core/spaces/index.js";

export const WEB_FORMAT_VERSION = 1;

export const SECTIONS = {
  manifest: "steady-rl.manifest",
  data: "steady-rl.data",
  /** The last section in every version, so that its four bytes end the file. */
  checksum: "steady-rl.checksum",
} as const;

export interface Manifest {
  readonly version: number;
  /** What `Preprocessing.save` gave. */
  readonly preprocessing: Serializable;
  readonly actionSpace: SpaceJson;
  readonly noise: NoiseRecipe;
  readonly stateSize: number;
  /** Whether the model was trained with masks, and so needs them. */
  readonly usesMasks: boolean;
  /** The discount of its values. An older file has none. */
  readonly gamma?: number;
  /** The size of the memory that the module imports. */
  readonly pages: number;
  /** Where the data section's weights and constants go. They lie there end to end. */
  readonly segments: readonly { readonly address: number; readonly bytes: number }[];
  /** Smallest first. Of `n`, pass `i` is the function `2i`, or `2i + 1` to sample, or `2n + i` to judge. */
  readonly passes: readonly PassLayout[];
}

/** The addresses of a pass's arrays. */
export interface PassLayout {
  readonly rows: number;
  readonly observations: readonly number[];
  /** If the action space has choices. */
  readonly masks?: number;
  /** If the policy is recurrent. */
  readonly state?: number;
  readonly noise: number;
  readonly actions: number;
  /** What it gives if it can judge. */
  readonly probabilities?: number;
  readonly values?: number;
}

/** JSON has no infinities, so an unlimited `clipObs` is spelled out. Typed arrays become plain ones. */
export function encodeManifest(manifest: Manifest): Uint8Array {
  const json = JSON.stringify(manifest, (_, value: unknown) => {
    if (value === Infinity) return { $value: "Infinity" };
    return ArrayBuffer.isView(value) ? Array.from(value as Float64Array) : value;
  });
  return new TextEncoder().encode(json);
}

export function decodeManifest(bytes: ArrayBuffer): Manifest {
  return JSON.parse(new TextDecoder().decode(bytes), (_, value: { $value?: unknown } | null) =>
    value?.$value === "Infinity" ? Infinity : value,
  ) as Manifest;
}

/** FNV-1a of all but a file's last four bytes. A browser's own hashes exist only on secure pages. */
export function checksumOf(file: Uint8Array): number {
  let hash = 0x811c9dc5 | 0;
  for (let i = 0, end = file.length - 4; i < end; i++) hash = Math.imul(hash ^ file[i], 0x01000193);
  return hash >>> 0;
}

/** The four bytes that hold a file's checksum, little-endian. */
export function checksumField(file: Uint8Array): DataView {
  return new DataView(file.buffer, file.byteOffset + file.length - 4, 4);
}
