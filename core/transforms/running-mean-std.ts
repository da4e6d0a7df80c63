import { isList } from "../arrays.js";
import type { TypedArray } from "../arrays.js";
import { OptionError } from "../errors.js";
import { inspect } from "../inspect.js";

export type Moments = { mean: Float64Array; var: Float64Array; count: number };

/** The mean and variance of each element over all rows so far (Chan, Golub and LeVeque 1979). */
export class RunningMeanStd {
  readonly mean: Float64Array;
  readonly var: Float64Array;
  /** Starts just above 0, as in SB3, so that the first update has something to merge with. */
  count = 1e-4;
  #scratch: { sums: Float64Array; squares: Float64Array } | undefined;

  constructor(size: number) {
    this.mean = new Float64Array(size);
    this.var = new Float64Array(size).fill(1);
  }

  /**
   * Takes in `values`, `[rows, size]`. Returns false, and changes nothing, if any is not finite:
   * one NaN would spoil the statistics for good.
   */
  update(values: TypedArray): boolean {
    const { mean, var: variance, count } = this;
    const size = mean.length;
    const rows = values.length / size;
    this.#scratch ??= { sums: new Float64Array(size), squares: new Float64Array(size) };
    const { sums, squares } = this.#scratch;

    if (rows === 0) return true;

    // Deviations from the first row are small even where values are large, so one pass will do.
    let check = 0;
    for (let i = 0; i < size; i++) {
      const first = values[i];
      let sum = 0;
      let square = 0;
      for (let at = i + size; at < values.length; at += size) {
        const deviation = values[at] - first;
        sum += deviation;
        square += deviation * deviation;
      }
      sums[i] = sum;
      squares[i] = square;
      check += square + first;
    }
    if (!Number.isFinite(check)) return false;

    const perRow = 1 / rows;
    const perTotal = 1 / (count + rows);
    for (let i = 0; i < size; i++) {
      const shift = values[i] + sums[i] * perRow - mean[i];
      const spread = Math.max(0, squares[i] - sums[i] * sums[i] * perRow);
      mean[i] += shift * rows * perTotal;
      variance[i] =
        (variance[i] * count + spread + shift * shift * count * rows * perTotal) * perTotal;
    }
    this.count = count + rows;
    return true;
  }

  /** A copy of the statistics. */
  get(): Moments {
    return { mean: this.mean.slice(), var: this.var.slice(), count: this.count };
  }

  set(moments: { mean: ArrayLike<number>; var: ArrayLike<number>; count?: number }): void {
    const { mean, var: variance, count = this.count } = moments ?? {};
    const size = this.mean.length;
    const fits = (values: unknown, least: number): boolean =>
      isList(values) &&
      values.length === size &&
      (values as number[]).every((value) => Number.isFinite(value) && value >= least);
    if (!fits(mean, -Infinity) || !fits(variance, 0) || !(Number.isFinite(count) && count >= 0)) {
      throw new OptionError(
        `The statistics ${inspect(moments)} need a mean and a var of ${size} finite numbers each, ` +
          `and neither var nor count may be negative.`,
      );
    }
    this.mean.set(mean);
    this.var.set(variance);
    this.count = count;
  }
}
