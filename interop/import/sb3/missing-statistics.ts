import { FormatError, type Box, type Space } from "../../../core/index.js";
import { toNdArray, type NdArray } from "../../../host/python/numpy.js";
import { entriesOf } from "../../../host/python/values.js";
import type { Sb3Archive } from "./archive.js";
import { inputSizes } from "./input-sizes.js";

const ADVICE = "Give the file that VecNormalize.save() wrote (--vec-normalize, or vecNormalize)";
/** A pickle can repeat one large array for every part of a Dict. */
const ENOUGH_VALUES = 2 ** 24;
/** Among this many normalised values, some are below their mean. */
const MANY = 32;
/** A normalised input has a size of about 1. */
const SMALL = 0.2;
/** Values within this factor are on one scale. */
const SPREAD = 6;

/** Without its VecNormalize's statistics a model would load, and then quietly play badly. */
export async function checkNotNormalized(archive: Sb3Archive, space: Space): Promise<void> {
  const verdict = await wasNormalized(archive, space);
  if (verdict === false) return;
  throw new FormatError(
    verdict
      ? `it was trained under a VecNormalize, whose statistics SB3 saves apart. ${ADVICE}. If only ` +
          `rewards were normalised, say so with --no-vec-normalize, or vecNormalize: false.`
      : `it does not show whether it was trained under a VecNormalize. If not, say so with ` +
          `--no-vec-normalize, or vecNormalize: false. If it was: ${ADVICE}.`,
  );
}

/** What the model's last observations show, if anything. */
async function wasNormalized(archive: Sb3Archive, space: Space): Promise<boolean | undefined> {
  const [last, raw] = [archive.get("_last_obs"), archive.get("_last_original_obs")];
  // An on-policy model keeps a raw copy only under a VecNormalize. An off-policy one that has
  // trained always does, and without one it is of the step before.
  if (!archive.has("buffer_size") || !raw) return !!raw;

  const sizes = space.type === "Box" ? await inputSizes(archive, (space as Box).size) : [];
  let seenValues = 0;
  const verdicts = space.leaves.map(({ path, space: leaf }) => {
    if (leaf.type !== "Box") return false;
    if (!last || seenValues > ENOUGH_VALUES) return undefined;
    const [seen, original] = [last, raw].map((all) =>
      toNdArray(path ? entriesOf(all).get(path) : all),
    );
    seenValues += seen.data.length + original.data.length;
    if (seen.dtype !== "float32") return seen.dtype !== original.dtype;
    if (original.dtype !== "float32" || (isWithin(original, leaf) && !isWithin(seen, leaf)))
      return true;
    return looksRaw(seen, original) || trainedOnRaw(seen, original, sizes) ? false : undefined;
  });
  return verdicts.includes(true) || (verdicts.includes(undefined) ? undefined : false);
}

/** Normalising leaves no value as it was, but for 0 and the bounds of its clipping. */
function looksRaw({ data }: NdArray, original: NdArray): boolean {
  const isKept = (value: number, i: number): boolean =>
    value !== 0 && Math.abs(value) < 5 && value === original.data[i];
  const nonZero = data.filter((value) => value !== 0);
  return data.some(isKept) || (nonZero.length >= MANY && nonZero.every((value) => value > 0));
}

/** Whether the network trained on an input that is far below size 1, as both copies of it are. */
function trainedOnRaw({ data }: NdArray, original: NdArray, sizes: readonly number[]): boolean {
  return data.some((value, at) => {
    const size = sizes[at % sizes.length];
    const [least, most] = [value, original.data[at]].map(Math.abs).sort((a, b) => a - b);
    return size < SMALL && least > 0 && most < SPREAD * size && most < SPREAD * least;
  });
}

function isWithin({ data }: NdArray, { low, high, size }: Box): boolean {
  return data.every((value, i) => value >= low[i % size] && value <= high[i % size]);
}
