import { isList, type TypedArray } from "../arrays.js";
import { OptionError } from "../errors.js";
import { inspect } from "../inspect.js";

/** Only a `RunningSpread` has the extremes, and after `settle` the spreads that it then had. */
export type Moments<List = Float64Array> = {
  mean: List;
  var: List;
  count: number;
  min?: List;
  max?: List;
  settled?: List;
};

/** For each column, the sum of its deviations from the first row, and of their squares. */
type Sums = { plain: Float64Array; squared: Float64Array };

/** Beside a value this many times larger, float32 keeps nothing of the others. */
export const OUTLIER = 1e9;

export const SETTLED_COUNT = 1e6;

/** The mean and variance of each element over all rows so far (Chan, Golub and LeVeque 1979). */
export class RunningMeanStd {
  readonly mean: Float64Array;
  readonly var: Float64Array;
  /** Starts just above 0, as in SB3, so that the first update has something to merge with. */
  count = 1e-4;
  #scratch: Sums | undefined;

  constructor(size: number) {
    this.mean = new Float64Array(size);
    this.var = new Float64Array(size).fill(1);
  }

  /**
   * Takes in `values`, `[rows, size]`. Returns false, and changes nothing, if any is not finite:
   * one NaN would spoil the statistics for good. So it does if any is beyond `limit`, and may if
   * they lie far apart.
   */
  update(values: TypedArray, limit = Infinity): boolean {
    const size = this.mean.length;
    const rows = values.length / size;
    if (rows === 0) return true;
    const sums = (this.#scratch ??= {
      plain: new Float64Array(size),
      squared: new Float64Array(size),
    });
    // Each long loop ends a function of its own. V8 compiles it during its first run, and would
    // then drop back to the interpreter at every call, for whatever code followed it.
    if (!(sumDeviations(values, sums) < limit)) return false;
    this.#merge(values, sums, rows);
    this.count += rows;
    return true;
  }

  /**
   * The index of a value that would leave all ordinary ones at 0 for good, or −1. An element that
   * has only been 0 has no ordinary size yet.
   */
  findOutlier(values: TypedArray): number {
    const { mean, var: variance } = this;
    for (let at = 0; at < values.length; at++) {
      const ratio = Math.abs(values[at]) / OUTLIER;
      if (ratio <= 1) continue;
      const i = at % mean.length;
      if (mean[i] !== 0 && ratio > Math.abs(mean[i]) + Math.sqrt(variance[i])) return at;
    }
    return -1;
  }

  /** Makes further rows change the statistics only very slowly, for a network that relies on them. */
  settle(): void {
    this.count = Math.max(this.count, SETTLED_COUNT);
  }

  /** A copy of the statistics. */
  get(): Moments {
    return { mean: this.mean.slice(), var: this.var.slice(), count: this.count };
  }

  set(moments: Omit<Moments<ArrayLike<number>>, "count"> & { count?: number }): void {
    const { mean, var: variance, count = this.count } = moments ?? {};
    this.check(moments, [mean, variance], "a mean and a var");
    if (!(Number.isFinite(count) && count >= 0) || (variance as number[]).some((x) => x < 0)) {
      throw new OptionError(
        `In the statistics ${inspect(moments)}, neither var nor count may be negative or missing.`,
      );
    }
    this.mean.set(mean);
    this.var.set(variance);
    this.count = count;
  }

  protected check(moments: unknown, lists: readonly unknown[], names: string): void {
    const size = this.mean.length;
    const fits = (values: unknown): boolean =>
      isList(values) && values.length === size && (values as number[]).every(Number.isFinite);
    if (lists.every(fits)) return;
    throw new OptionError(
      `The statistics ${inspect(moments)} need ${names} of ${size} finite numbers each.`,
    );
  }

  #merge(values: TypedArray, { plain, squared }: Sums, rows: number): void {
    const { mean, var: variance, count } = this;
    const perRow = 1 / rows;
    const perTotal = 1 / (count + rows);
    for (let i = 0; i < mean.length; i++) {
      const shift = values[i] + plain[i] * perRow - mean[i];
      const spread = Math.max(0, squared[i] - plain[i] * plain[i] * perRow);
      mean[i] += shift * rows * perTotal;
      variance[i] =
        (variance[i] * count + spread + shift * shift * count * rows * perTotal) * perTotal;
    }
  }
}

/**
 * Deviations from the first row are small even where values are large, so one pass will do.
 * The result is finite only if all the values are, and large if any is.
 */
function sumDeviations(values: TypedArray, { plain, squared }: Sums): number {
  const size = plain.length;
  const length = values.length;
  let check = 0;
  // Two columns share the cost of each turn of the inner loop. An odd one out pairs with itself.
  for (let i = 0; i < size; i += 2) {
    const next = i + 1 < size ? 1 : 0;
    const leftFirst = values[i];
    const rightFirst = values[i + next];
    let leftSum = 0;
    let rightSum = 0;
    let leftSquares = 0;
    let rightSquares = 0;
    for (let at = i + size; at < length; at += size) {
      const left = values[at] - leftFirst;
      const right = values[at + next] - rightFirst;
      leftSum += left;
      rightSum += right;
      leftSquares += left * left;
      rightSquares += right * right;
    }
    plain[i] = leftSum;
    plain[i + next] = rightSum;
    squared[i] = leftSquares;
    squared[i + next] = rightSquares;
    check += leftSquares + rightSquares + Math.abs(leftFirst) + Math.abs(rightFirst);
  }
  return check;
}
