import type { Range } from "../search-space.js";

/** Maps a range onto 0 to 1, so that a uniform draw there is the range's own random draw. */
export class UnitScale {
  readonly #range: Range;
  readonly #start: number;
  readonly #length: number;

  constructor(range: Range) {
    // Half a step beyond each end gives the ends of an int as much room as the values between.
    const { low, high, step } = (this.#range = range);
    this.#start = this.#warp(low - step / 2);
    this.#length = this.#warp(high + step / 2) - this.#start;
  }

  toUnit(value: number): number {
    return (this.#warp(value) - this.#start) / this.#length;
  }

  fromUnit(unit: number): number {
    const { low, high, log, step } = this.#range;
    const warped = this.#start + unit * this.#length;
    const exact = log ? Math.exp(warped) : warped;
    const value = step ? low + Math.round((exact - low) / step) * step : exact;
    return Math.min(high, Math.max(low, value));
  }

  #warp(value: number): number {
    return this.#range.log ? Math.log(value) : value;
  }
}
