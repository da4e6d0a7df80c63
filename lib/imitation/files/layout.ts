/** The arrays in a dataset's .npz file. docs/imitation.md describes them. */
import { filePath } from "../../../host/files/file-path.js";

/** The first five are Stable-Baselines 2's. */
export const KEYS = {
  observations: "obs",
  actions: "actions",
  rewards: "rewards",
  starts: "episode_starts",
  returns: "episode_returns",
  weights: "weights",
  masks: "action_masks",
  lastObservations: "final_obs",
  terminated: "terminated",
  infos: "info",
} as const;

export const SPACES_FILE = "spaces.json";
/** A list in the format of a checkpoint, which keeps what JSON would change. */
export const PROVENANCE_FILE = "provenance.zip";

/** The name of one part of an array, such as a Dict's. Any key is safe in a zip this way. */
export function partName(key: string, path: string): string {
  const escaped = path.replace(/[%/\\]/g, encodeURIComponent);
  return path === "" ? key : `${key}.${escaped}`;
}

/** The inverse: the path in `name`, if it is `key` or one of its parts. */
export function partPath(key: string, name: string): string | undefined {
  if (name !== key && !name.startsWith(`${key}.`)) return undefined;
  return name.slice(key.length + 1).replace(/%(25|2F|5C)/g, decodeURIComponent);
}

export function datasetPath(given: string | URL, extension = ".npz"): string {
  return filePath(given, "dataset", extension);
}
