import { clamp, isFloat } from "../arrays.js";
import type { TypedArray } from "../arrays.js";
import { Batch } from "../batch.js";
import { BOOLEAN, FRACTION, POSITIVE, checkOption } from "../options/index.js";
import { OptionError, SpaceError } from "../errors.js";
import { inspect } from "../inspect.js";
import { LARGEST_FLOAT32 } from "../non-finite.js";
import { Box } from "../spaces/index.js";
import type { Space } from "../spaces/index.js";
import { isImage } from "./images.js";
import { isUnder, withLeaves } from "./leaves.js";
import { RunningMeanStd } from "./running-mean-std.js";
import type { Moments } from "./running-mean-std.js";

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

/** The statistics and the arithmetic of VecNormalize, which a model keeps a hold of. */
export class Normalizer {
  readonly inputSpace: Space;
  readonly outputSpace: Space;
  readonly options: Required<NormalizeOptions>;
  /** One for each leaf of the space; undefined where the leaf passes unchanged. */
  readonly leafRms: readonly (RunningMeanStd | undefined)[];
  readonly retRms = new RunningMeanStd(1);
  /** Whether it leaves an image as it is by default, and not because it was told to. */
  readonly skipsImages: boolean;
  readonly #return = new Float64Array(1);

  constructor(space: Space, given: NormalizeOptions = {}) {
    const defined = Object.entries(given).filter(([, value]) => value !== undefined);
    const options = { ...NORMALIZE_DEFAULTS, ...Object.fromEntries(defined) };
    for (const [name, rule] of Object.entries(RULES)) {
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
    this.leafRms = leaves.map((leaf, i) => (chosen[i] ? new RunningMeanStd(leaf.size) : undefined));
  }

  /** One like it that normalises every Box, images too. It goes on from the same statistics. */
  withImages(): Normalizer {
    const boxes = this.inputSpace.leaves.filter(({ space }) => space.type === "Box");
    const normObsKeys = boxes.map(({ path }) => path);
    const other = new Normalizer(this.inputSpace, { ...this.options, normObs: true, normObsKeys });
    this.leafRms.forEach((rms, leaf) => rms && other.leafRms[leaf]!.set(rms));
    other.retRms.set(this.retRms);
    return other;
  }

  /** Adds rows of raw observations to the statistics. */
  countObservations(columns: readonly TypedArray[]): void {
    const { leafRms } = this;
    for (let leaf = 0; leaf < leafRms.length; leaf++) leafRms[leaf]?.update(columns[leaf]);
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
        const value = values[at] * Math.sqrt(rms.var[i] + this.options.epsilon) + rms.mean[i];
        column[at] = isWhole ? Math.round(value) : value;
      }
    });
    return raw;
  }

  normalizeReward(reward: number): number {
    const { normReward, clipReward } = this.options;
    return normReward ? clamp(reward / this.#returnStd(), -clipReward, clipReward) : reward;
  }

  unnormalizeReward(reward: number): number {
    return this.options.normReward ? reward * this.#returnStd() : reward;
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

  #returnStd(): number {
    return Math.sqrt(this.retRms.var[0] + this.options.epsilon);
  }

  #normalizeColumn(rms: RunningMeanStd, raw: TypedArray, out: Float32Array): void {
    const { mean, var: variance } = rms;
    const { epsilon } = this.options;
    // Known to be a number, the bound keeps V8 from boxing each result.
    const high = +this.options.clipObs;
    const low = -high;
    const size = mean.length;
    const length = raw.length;
    // Two columns share the cost of each turn of the inner loop. An odd one out pairs with itself.
    for (let i = 0; i < size; i += 2) {
      const next = i + 1 < size ? 1 : 0;
      const leftMean = mean[i];
      const rightMean = mean[i + next];
      const leftScale = 1 / Math.sqrt(variance[i] + epsilon);
      const rightScale = 1 / Math.sqrt(variance[i + next] + epsilon);
      for (let at = i; at < length; at += size) {
        const left = raw[at];
        const right = raw[at + next];
        // Clipping must not hide a value beyond float32 from those who refuse it.
        out[at] =
          Math.abs(left) > LARGEST_FLOAT32 ? left : clamp((left - leftMean) * leftScale, low, high);
        out[at + next] =
          Math.abs(right) > LARGEST_FLOAT32
            ? right
            : clamp((right - rightMean) * rightScale, low, high);
      }
    }
  }
}

function chooseLeaves(space: Space, keys: readonly string[] | null): boolean[] {
  const boxes = space.leaves.filter((leaf) => leaf.space.type === "Box");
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
