import { entriesOf, isCallOf } from "../../../host/python/values.js";
import type { Sb3Archive } from "./archive.js";

/**
 * Whether a leaf of the model's last observation was a transposed view, if the file shows it. SB3
 * saves no word of a VecTransposeImage, but from protocol 5 on NumPy pickles its views in another
 * way than plain arrays: with the order "K", or before NumPy had that, as a copy.
 */
export function wasTransposedView(archive: Sb3Archive, path: string): boolean | undefined {
  const space = archive.get("observation_space");
  const box = path ? entriesOf(entriesOf(space).get("spaces")).get(path) : space;
  if (!isCallOf(entriesOf(box).get("low"), "_frombuffer")) return undefined;
  // Under a VecNormalize only one of the two is the view, as it stood inside or outside.
  const [seen, raw] = ["_last_obs", "_last_original_obs"].map((name) => {
    const all = archive.get(name);
    return isView(path && all ? entriesOf(all).get(path) : all);
  });
  return raw || seen;
}

function isView(array: unknown): boolean | undefined {
  if (isCallOf(array, "_reconstruct")) return true;
  if (!isCallOf(array, "_frombuffer")) return undefined;
  const [, , shape, order] = array.args;
  if (order === "K") return true;
  // A view with one channel is a plain array too.
  return order === "C" && Array.isArray(shape) && shape[1] !== 1 ? false : undefined;
}
