import { DatasetError, OptionError, Random, clamp } from "../../../core/index.js";
import type { Demonstrations } from "./demonstrations.js";
import type { Sequences } from "./minibatches.js";

/** The training or the validation part of a dataset. Training shuffles its `firsts`. */
export interface Split extends Sequences {
  readonly data: Demonstrations;
  /** Every row of its episodes. */
  readonly rows: Int32Array;
  /** The rows in its sequences, and the sum of their weights. */
  readonly size: number;
  readonly weight: number;
}

/** Its sequences are whole episodes for a recurrent policy, and labelled steps for any other. */
export function splitOf(
  name: string,
  data: Demonstrations,
  episodes: Int32Array,
  isRecurrent: boolean,
): Split {
  const { bounds, weights } = data.steps;
  const lengths = new Map(Array.from(episodes, (i) => [bounds[i], bounds[i + 1] - bounds[i]]));
  const rows = indices(weights.length).filter((row) => lengths.has(data.episodeStarts[row]));
  const weight = rows.reduce((sum, row) => sum + weights[row], 0);
  if (weight === 0) {
    throw new DatasetError(
      `No step of the ${episodes.length} ${name} episodes has an action to learn from: all are ` +
        `null or have the weight 0.`,
    );
  }
  const firsts = rows.filter((row) => (isRecurrent ? lengths.has(row) : weights[row] > 0));
  const lengthOf = (first: number): number => (isRecurrent ? lengths.get(first)! : 1);
  return { data, rows, firsts, lengthOf, weight, size: (isRecurrent ? rows : firsts).length };
}

export function indices(length: number): Int32Array {
  return new Int32Array(length).map((_, i) => i);
}

/**
 * Holds out whole episodes, since neighbouring steps are too alike to test each other. One seed
 * always holds out the same ones, so that a second call does not train on them.
 */
export function splitEpisodes(
  count: number,
  share: number | undefined,
  seed: number,
): { training: Int32Array; validation: Int32Array } {
  if (share && count === 1) {
    throw new OptionError(
      "validationSplit holds out whole episodes, but the dataset has only one. Record more, or " +
        "give validationData.",
    );
  }
  const heldOut = clamp(Math.round((share ?? 0.1) * count), share ? 1 : 0, count - 1);
  const all = indices(count);
  new Random(seed, "validation split").shuffle(all);
  return { training: all.slice(heldOut).sort(), validation: all.slice(0, heldOut).sort() };
}
