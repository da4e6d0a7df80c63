import { clamp } from "../../../core/arrays.js";
import { DatasetError, OptionError } from "../../../core/errors.js";
import { Random } from "../../../core/random.js";
import type { Lessons } from "./lessons.js";
import type { Runs } from "./windows.js";

/** The episodes of a dataset that one kind of pass goes over. */
export class Course {
  readonly lessons: Lessons;
  /** Episodes for a recurrent policy, and labelled steps for any other. */
  readonly runs: Runs;
  /** The runs, by index. Training shuffles it. */
  readonly order: Int32Array;
  /** Every row of the episodes. */
  readonly rows: Int32Array;
  /** The rows in all runs, and the sum of their weights. */
  readonly size: number;
  readonly weight: number;

  constructor(name: string, lessons: Lessons, episodes: Int32Array, isRecurrent: boolean) {
    const { bounds, weights } = lessons.steps;
    const firsts = episodes.map((episode) => bounds[episode]);
    const lengths = episodes.map((episode) => bounds[episode + 1] - bounds[episode]);
    const rows = new Int32Array(lengths.reduce((sum, length) => sum + length, 0));
    for (let i = 0, to = 0; i < firsts.length; i++) {
      for (let step = 0; step < lengths[i]; step++) rows[to++] = firsts[i] + step;
    }
    this.lessons = lessons;
    this.rows = rows;
    this.weight = rows.reduce((sum, row) => sum + weights[row], 0);
    if (this.weight === 0) {
      throw new DatasetError(
        `No step of the ${episodes.length} ${name} episodes has an action to learn from: all are ` +
          `null or have the weight 0.`,
      );
    }
    if (isRecurrent) {
      this.runs = { firsts, lengths };
      this.size = rows.length;
    } else {
      const labelled = rows.filter((row) => weights[row] > 0);
      this.runs = { firsts: labelled, lengths: new Int32Array(labelled.length).fill(1) };
      this.size = labelled.length;
    }
    this.order = indices(this.runs.firsts.length);
  }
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
