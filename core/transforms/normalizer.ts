import { clamp, isFloat, type TypedArray } from "../arrays.js";
import { Batch } from "../batch.js";
import { BOOLEAN, FRACTION, POSITIVE, checkOption, noEffect } from "../options/index.js";
import { OptionError, SpaceError } from "../errors.js";
import { inspect } from "../inspect.js";
import { LARGEST_FLOAT32 } from "../non-finite.js";
import { isRecord, withoutUndefined } from "../serializable.js";
import { Box, type Space } from "../spaces/index.js";
import { isPlainBox } from "../spaces/entities.js";
import type { FrameStack } from "./frame-stack.js";
import { isImage } from "./images.js";
import { isUnder, withLeaves } from "./leaves.js";
import { RunningMeanStd, type Moments } from "./running-mean-std.js";
import { RunningSpread } from "./running-spread.js";

export type NormalizeOptions = {
  /** Whether the statistics still learn. Default true. */
  training?: boolean;
  /** Default true. */
  normObs?: boolean;
  /** Divides rewards by the standard deviation of the discounted return. Default true. */
  normReward?: boolean;
  /** The largest size of a normalised observation. Default 10. */
  clipObs?: number;
  /** The largest size of a normalised reward. Default 10. */
  clipReward?: number;
  /** The discount of the return. Default 0.99. */
  gamma?: number;
  /** Added to each variance. Default 1e-8. */
  epsilon?: number;
  /** The parts of a Dict or Tuple to normalise. Defaults to every Box that is not an image. */
  normObsKeys?: readonly string[] | null;
};

/** With an `epsilon` of null, the statistics are `RunningSpread`s, and units do not matter. */
export type NormalizerOptions = Omit<NormalizeOptions, "epsilon"> & { epsilon?: number | null };

export type Statistics = { observations: (Moments | null)[]; returns: Moments };

export const NORMALIZE_DEFAULTS: Readonly<Required<NormalizeOptions>> = {
  training: true,
  normObs: true,
  normReward: true,
  clipObs: 10,
  clipReward: 10,
  gamma: 0.99,
  epsilon: 1e-8,
  normObsKeys: null,
};

const RULES = {
  training: BOOLEAN,
  normObs: BOOLEAN,
  normReward: BOOLEAN,
  clipObs: POSITIVE,
  clipReward: POSITIVE,
  gamma: FRACTION,
  epsilon: POSITIVE,
};

/** Options for rewards pass, since `normReward` can be switched on later. */
export function checkHasEffect(owner: string, options: NormalizerOptions): void {
  for (const name of ["clipObs", "normObsKeys"] as const) {
    const value = options[name] ?? NORMALIZE_DEFAULTS[name];
    if (options.normObs !== false || value === NORMALIZE_DEFAULTS[name]) continue;
    throw noEffect(owner, name, value, "normObs: true");
  }
}

/** The option `normalize` that does just what a VecNormalize does with `given`: true, or its options. */
export function asVecNormalize(given: unknown): unknown {
  if (given !== true && !isRecord(given)) return given;
  return { epsilon: NORMALIZE_DEFAULTS.epsilon, normActions: false, ...(given as object) };
}

/** No return that has been seen is scaled to more than this (SimbaV2, arXiv:2502.15280). */
const LARGEST_RETURN = 5;

/** The statistics and the arithmetic of VecNormalize and of a model's option `normalize`. */
export class Normalizer {
  readonly inputSpace: Space;
  readonly outputSpace: Space;
  readonly options: Required<NormalizerOptions>;
  /** One for each leaf of the space; undefined where the leaf passes unchanged. */
  readonly leafRms: readonly (RunningMeanStd | undefined)[];
  readonly retRms: RunningMeanStd;
  /** Whether it leaves an image as it is by default, and not because it was told to. */
  readonly skipsImages: boolean;
  /** While set, only the statistics of rewards learn. */
  holdsObservations = false;
  readonly #return = new Float64Array(1);

  constructor(space: Space, given: NormalizerOptions = {}) {
    const options = { ...NORMALIZE_DEFAULTS, ...withoutUndefined(given) };
    const isUnitless = options.epsilon === null;
    for (const [name, rule] of Object.entries(RULES)) {
      if (name === "epsilon" && isUnitless) continue;
      checkOption("VecNormalize", name, options[name as keyof typeof RULES], rule);
    }
    const chosen = options.normObs ? chooseLeaves(space, options.normObsKeys) : [];
    const leaves = space.leaves.map((leaf) => leaf.space);
    const bounds = { low: -options.clipObs, high: options.clipObs };

    this.skipsImages = options.normObs && options.normObsKeys === null && leaves.some(isImage);
    this.options = { ...options, normObs: chosen.includes(true) };
    this.inputSpace = space;
    this.outputSpace = withLeaves(
      space,
      leaves.map((leaf, i) => (chosen[i] ? new Box({ ...bounds, shape: leaf.shape }) : leaf)),
    );
    const Running = isUnitless ? RunningSpread : RunningMeanStd;
    this.leafRms = leaves.map((leaf, i) => (chosen[i] ? new Running(leaf.size) : undefined));
    this.retRms = new Running(1);
  }

  /** One like it that normalises every Box, images too. It goes on from the same statistics. */
  withImages(): Normalizer {
    const boxes = this.inputSpace.leaves.filter(({ space }) => isPlainBox(space));
    const normObsKeys = boxes.map(({ path }) => path);
    const other = new Normalizer(this.inputSpace, { ...this.options, normObs: true, normObsKeys });
    this.leafRms.forEach((rms, leaf) => rms && other.leafRms[leaf]!.set(rms));
    other.retRms.set(this.retRms);
    return other;
  }

  /** Adds rows of raw observations to the statistics. */
  countObservations(columns: readonly TypedArray[]): void {
    for (let leaf = 0; leaf < columns.length; leaf++) this.countLeaf(leaf, columns[leaf]);
  }

  /** The same for one leaf. Gives false where `RunningMeanStd.update` does. */
  countLeaf(leaf: number, values: TypedArray, limit?: number): boolean {
    return this.holdsObservations || (this.leafRms[leaf]?.update(values, limit) ?? true);
  }

  /** For a network that has learned from a dataset: any change in these statistics changes what it does. */
  settleObservations(): void {
    for (const rms of this.options.training ? this.leafRms : []) {
      if (rms && rms.count >= 1) rms.settle();
    }
  }

  /** What element `i` is multiplied by, once its mean is taken off. A constant becomes 0. */
  scaleOf(rms: RunningMeanStd, i: number): number {
    const { epsilon } = this.options;
    if (epsilon !== null) return 1 / Math.sqrt(rms.var[i] + epsilon);
    if (rms.count === 0) return 1;
    const spread = (rms as RunningSpread).spread(i);
    return spread > 0 ? 1 / spread : 0;
  }

  /** The largest size of a normalised value. Statistics that have seen nothing change nothing. */
  clipOf(rms: RunningMeanStd): number {
    return rms.count === 0 && this.options.epsilon === null ? Infinity : this.options.clipObs;
  }

  /** One normalised reward, in the env's units. */
  get rewardUnit(): number {
    return (this.options.normReward && this.#returnSpread()) || 1;
  }

  /** Adds one discounted return to the statistics. */
  countReturn(sum: number): void {
    this.#return[0] = sum;
    this.retRms.update(this.#return);
  }

  /** Writes the normalised form of `raw` to `out`, and returns it. */
  normalize(raw: Batch, out = new Batch(this.outputSpace, raw.size)): Batch {
    for (let leaf = 0; leaf < this.leafRms.length; leaf++) {
      const rms = this.leafRms[leaf];
      const given = raw.columns[leaf];
      const target = out.columns[leaf];
      // Small integers are exact as floats, and `set` converts them far faster than our loop.
      const copies = !rms || given.BYTES_PER_ELEMENT < 4;
      if (copies) target.set(given);
      if (rms) this.#normalizeColumn(rms, copies ? target : given, target as Float32Array);
    }
    return out;
  }

  /** The same for stacks of frames, of which each row has `depths` real ones. The rest stay zeros. */
  normalizeFrames(raw: Batch, { layouts }: FrameStack, depths: Int32Array, out: Batch): Batch {
    for (let leaf = 0; leaf < layouts.length; leaf++) {
      const rms = this.leafRms[leaf];
      const given = raw.columns[leaf];
      const target = out.columns[leaf];
      const { size, slots, run } = layouts[leaf];
      if (!rms) target.set(given);
      for (let i = 0; rms && i < size; i++) {
        const mean = rms.mean[i];
        const scale = this.scaleOf(rms, i);
        const high = this.clipOf(rms);
        const first = (i - (i % run)) * slots + (i % run);
        for (let row = 0; row < raw.size; row++) {
          for (let age = slots - 1, at = row * size * slots + first; age >= 0; age--, at += run) {
            target[at] = age < depths[row] ? standardize(given[at], mean, scale, high) : 0;
          }
        }
      }
    }
    return out;
  }

  /** The inverse of `normalize`, apart from what clipping lost. */
  unnormalize(normalized: Batch): Batch {
    const raw = new Batch(this.inputSpace, normalized.size);
    raw.columns.forEach((column, leaf) => {
      const rms = this.leafRms[leaf];
      const values = normalized.columns[leaf];
      if (!rms) return column.set(values);
      const isWhole = !isFloat(this.inputSpace.leaves[leaf].space.dtype);
      for (let at = 0; at < values.length; at++) {
        const i = at % rms.mean.length;
        const value = values[at] / (this.scaleOf(rms, i) || Infinity) + rms.mean[i];
        column[at] = isWhole ? Math.round(value) : value;
      }
    });
    return raw;
  }

  normalizeReward(reward: number): number {
    const { normReward, clipReward } = this.options;
    if (!normReward || reward === 0) return reward;
    const spread = this.#returnSpread();
    if (spread === 0 && this.retRms.count === 0) return reward;
    // After nothing but zeros, a reward is scaled as if it had been counted.
    return clamp(reward / (spread || Math.abs(reward) / LARGEST_RETURN), -clipReward, clipReward);
  }

  unnormalizeReward(reward: number): number {
    return reward * this.rewardUnit;
  }

  /** A copy of all the statistics. */
  getStatistics(): Statistics {
    return {
      observations: this.leafRms.map((rms) => rms?.get() ?? null),
      returns: this.retRms.get(),
    };
  }

  setStatistics(statistics: Statistics): void {
    // A missing count must be refused, not left as it is.
    const counted = (moments: Moments | null): Moments => ({
      ...moments!,
      count: moments?.count ?? NaN,
    });
    this.leafRms.forEach((rms, leaf) => rms?.set(counted(statistics?.observations?.[leaf])));
    this.retRms.set(counted(statistics?.returns));
  }

  /** Where rewards are rare their deviation is small, and alone it would have them all clipped. */
  #returnSpread(): number {
    const { epsilon } = this.options;
    if (epsilon !== null) return Math.sqrt(this.retRms.var[0] + epsilon);
    const { var: variance, min, max } = this.retRms as RunningSpread;
    return Math.max(Math.sqrt(variance[0]), Math.max(max[0], -min[0]) / LARGEST_RETURN);
  }

  #normalizeColumn(rms: RunningMeanStd, raw: TypedArray, out: Float32Array): void {
    const { mean } = rms;
    // Known to be a number, the bound keeps V8 from boxing each result.
    const high = +this.clipOf(rms);
    const size = mean.length;
    const length = raw.length;
    // Two columns share the cost of each turn of the inner loop. An odd one out pairs with itself.
    for (let i = 0; i < size; i += 2) {
      const next = i + 1 < size ? 1 : 0;
      const leftMean = mean[i];
      const rightMean = mean[i + next];
      const leftScale = this.scaleOf(rms, i);
      const rightScale = this.scaleOf(rms, i + next);
      for (let at = i; at < length; at += size) {
        const left = raw[at];
        const right = raw[at + next];
        out[at] = standardize(left, leftMean, leftScale, high);
        out[at + next] = standardize(right, rightMean, rightScale, high);
      }
    }
  }
}

function standardize(value: number, mean: number, scale: number, high: number): number {
  // Clipping must not hide a value beyond float32 from those who refuse it.
  return Math.abs(value) > LARGEST_FLOAT32 ? value : clamp((value - mean) * scale, -high, high);
}

function chooseLeaves(space: Space, keys: readonly string[] | null): boolean[] {
  const boxes = space.leaves.filter((leaf) => isPlainBox(leaf.space));
  if (boxes.length === 0) {
    throw new SpaceError(
      `VecNormalize was given the observation space ${space.toString()} but needs a Box, or a ` +
        `Dict or Tuple with one. To normalise only the rewards, pass { normObs: false }.`,
    );
  }
  if (keys === null)
    return space.leaves.map((leaf) => boxes.includes(leaf) && !isImage(leaf.space));

  const namesBox = (key: string): boolean => boxes.some(({ path }) => isUnder(path, key));
  if (!Array.isArray(keys) || !keys.every(namesBox)) {
    const paths = boxes.map(({ path }) => path).join(", ");
    throw new OptionError(
      `VecNormalize's normObsKeys is ${inspect(keys)} but must list Box parts of a Dict ` +
        `observation, and ${space.toString()} has ${paths ? `these: ${paths}` : "no parts"}.`,
    );
  }
  return space.leaves.map(
    (leaf) => boxes.includes(leaf) && keys.some((key: string) => isUnder(leaf.path, key)),
  );
}
