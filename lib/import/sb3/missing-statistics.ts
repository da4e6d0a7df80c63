import { isFloat } from "../../../core/arrays.js";
import type { Box, Space } from "../../../core/spaces/index.js";
import { FormatError } from "../../storage/format.js";
import { toNdArray } from "../python/numpy.js";
import type { NdArray } from "../python/numpy.js";
import { entriesOf } from "../python/values.js";
import type { Sb3Archive } from "./archive.js";

const ADVICE = "Give the file that VecNormalize.save() wrote (--vec-normalize, or vecNormalize)";
/** A pickle can repeat one large array for every part of a Dict. */
const ENOUGH_VALUES = 2 ** 24;

/** Without its VecNormalize's statistics a model would load, and then quietly play badly. */
export function checkNotNormalized(archive: Sb3Archive, space: Space, warnings: string[]): void {
  const verdict = wasNormalized(archive, space);
  if (verdict) {
    throw new FormatError(
      `it was trained under a VecNormalize, whose statistics SB3 saves apart. ${ADVICE}. If only ` +
        `rewards were normalised, say so with --no-vec-normalize, or vecNormalize: false.`,
    );
  }
  if (verdict === false) return;
  warnings.push(
    `The file does not show whether the model trained under a VecNormalize. If it did: ${ADVICE}. ` +
      `If not, say so with --no-vec-normalize, or vecNormalize: false.`,
  );
}

/** What the model's last observations show, if anything. */
function wasNormalized(archive: Sb3Archive, space: Space): boolean | undefined {
  const [last, raw] = [archive.get("_last_obs"), archive.get("_last_original_obs")];
  // An on-policy model keeps a raw copy only under a VecNormalize. An off-policy one always does.
  if (!archive.has("buffer_size")) return raw ? true : last ? false : undefined;
  if (!last || !raw) return undefined;

  let seenValues = 0;
  const verdicts = space.leaves.map(({ path, space: leaf }) => {
    if (leaf.type !== "Box") return false;
    if (seenValues > ENOUGH_VALUES) return undefined;
    const [seen, original] = [last, raw].map((all) =>
      toNdArray(path ? entriesOf(all).get(path) : all),
    );
    seenValues += seen.data.length + original.data.length;
    if (seen.dtype === "float32" && leaf.dtype !== "float32") return true;
    if (!isFloat(seen.dtype)) return false;
    return (isWithin(original, leaf) && !isWithin(seen, leaf)) || undefined;
  });
  return verdicts.includes(true) || (verdicts.includes(undefined) ? undefined : false);
}

function isWithin({ data }: NdArray, { low, high, size }: Box): boolean {
  return data.every((value, i) => value >= low[i % size] && value <= high[i % size]);
}
