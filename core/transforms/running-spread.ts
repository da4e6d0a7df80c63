import type { TypedArray } from "../arrays.js";
import { RunningMeanStd, SETTLED_COUNT, type Moments } from "./running-mean-std.js";

/**
 * Running moments and extremes that start from nothing. No number enters them but the values, so
 * they follow any change of units.
 */
export class RunningSpread extends RunningMeanStd {
  readonly min: Float64Array;
  readonly max: Float64Array;
  /** The spreads as they were at `settle`, or else −1. */
  readonly settled: Float64Array;
  override count = 0;

  constructor(size: number) {
    super(size);
    this.var.fill(0);
    this.min = new Float64Array(size);
    this.max = new Float64Array(size);
    this.settled = new Float64Array(size).fill(-1);
  }

  override update(values: TypedArray, limit = Infinity): boolean {
    const isFirst = this.count === 0;
    if (!super.update(values, limit)) return false;
    const { min, max } = this;
    const size = min.length;
    for (let i = 0; i < size && i < values.length; i++) {
      let least = isFirst ? values[i] : min[i];
      let most = isFirst ? values[i] : max[i];
      for (let at = i; at < values.length; at += size) {
        if (values[at] < least) least = values[at];
        if (values[at] > most) most = values[at];
      }
      min[i] = least;
      max[i] = most;
    }
    return true;
  }

  /** Takes in the extremes of rows that another has seen. Call it before they are counted. */
  widen(min: Float64Array, max: Float64Array): void {
    for (let i = 0; i < min.length; i++) {
      this.min[i] = this.count === 0 ? min[i] : Math.min(this.min[i], min[i]);
      this.max[i] = this.count === 0 ? max[i] : Math.max(this.max[i], max[i]);
    }
  }

  /**
   * The usual size of a change in element `i`, or 0 if it has never changed. It is the standard
   * deviation or, if more, one of these:
   * - A third of the range. The deviation is slow to follow an agent into new ground, where the
   *   element would then drown the others. An outlier can raise it only to five deviations.
   * - The variance over the distance to each extreme, lest an element that is seldom set blow up.
   *   For two values, as of a flag, this is the step between them.
   */
  spread(i: number): number {
    const variance = this.var[i];
    const above = this.max[i] - this.mean[i];
    const below = this.mean[i] - this.min[i];
    const range = this.max[i] - this.min[i];
    // One new extreme would rescale an element at once.
    const settled = this.settled[i];
    if (settled >= 0) return settled > 0 ? Math.max(settled, Math.sqrt(variance)) : range;
    if (!(above > 0 && below > 0 && variance > 0)) return range;
    const deviation = Math.sqrt(variance);
    const reach = Math.min(range / 3, 5 * deviation);
    return Math.max(deviation, reach, (variance * range) / (above * below));
  }

  override settle(): void {
    if (this.settled[0] < 0) this.count += SETTLED_COUNT;
    this.settled.set(this.mean.map((_, i) => this.spread(i)));
  }

  /** Lets further rows count in full again. */
  unsettle(): void {
    if (this.settled[0] >= 0) this.count = Math.max(1, this.count - SETTLED_COUNT);
    this.settled.fill(-1);
  }

  override get(): Moments {
    const settled = this.settled[0] >= 0 && { settled: this.settled.slice() };
    return { ...super.get(), min: this.min.slice(), max: this.max.slice(), ...settled };
  }

  override set(moments: Parameters<RunningMeanStd["set"]>[0]): void {
    const { min, max, settled } = moments ?? {};
    this.check(moments, [min, max], "a min and a max");
    if (settled) this.check(moments, [settled], "settled spreads");
    super.set(moments);
    this.settled.fill(-1).set(settled ?? []);
    this.min.set(min!);
    this.max.set(max!);
  }
}
