import { OptionError, inspect } from "../../core/index.js";
import { crc32 } from "../../host/platform.js";
import { makeFeature, type Feature } from "./features.js";
import type { FeatureStatistics, ResolvedOptions } from "./options.js";
import { describePeriod, formatTime, hasOpens, rowsUpTo, type Prices } from "./prices.js";

/** Standardised features are cut off at this many standard deviations. */
export const CLIP = 10;

type MarketSettings = Pick<
  ResolvedOptions["settings"],
  "features" | "price" | "fill" | "window" | "statistics"
>;

const markets = new WeakMap<Prices, { key: unknown[]; market: Market }>();

/**
 * Prices as an agent meets them. It computes each feature when it is asked for, so it holds no
 * copy of the prices, and all the envs of a thread share one.
 */
export class Market {
  readonly times: Float64Array;
  /** The price that is traded. */
  readonly closes: Float64Array;
  /** The first row to decide on: it has a whole window behind it. */
  readonly firstRow: number;
  readonly lastRow: number;
  readonly statistics: FeatureStatistics;
  /** Of the rows to trade on. */
  readonly checksum: number;
  readonly #columns: Prices["columns"];
  readonly #features: Feature[];
  readonly #opens: Float64Array | undefined;
  /** How many rows pass before an order is filled. */
  readonly #delay: number;

  static of(prices: Prices, { features, price, fill, window, statistics }: MarketSettings): Market {
    const settings = { features, price, fill, window, statistics };
    // A user may have put another array in the place of a column since the last env was made.
    const { times, columns, firstRow, split } = prices;
    const text = JSON.stringify([settings, firstRow, split, Object.keys(columns)]);
    const key = [text, times, ...Object.values(columns)];
    if (!markets.get(prices)?.key.every((part, i) => part === key[i])) {
      markets.set(prices, { key, market: new Market(prices, settings) });
    }
    return markets.get(prices)!.market;
  }

  private constructor(prices: Prices, settings: MarketSettings) {
    const { times, columns, split } = prices;
    const { price, window } = settings;
    this.#columns = { ...columns };
    this.times = times;
    this.closes = columns[price];
    this.#delay = settings.fill === "close" ? 0 : 1;
    this.#features = settings.features.map((name) => makeFeature(name, prices, price));
    this.#checkPositive(price, 0, "");

    const firstValued = this.#features.reduce((last, one) => Math.max(last, this.#startOf(one)), 0);
    this.firstRow = Math.max(prices.firstRow ?? 0, firstValued + window - 1);
    this.lastRow = times.length - 1;
    if (this.firstRow >= this.lastRow) {
      throw new OptionError(
        `Trading-v0 was given ${describePeriod(prices)}, but its features and window ` +
          `look back ${firstValued + window - 1} rows, and it needs two more to trade on. Give more ` +
          `prices, or train with a smaller window.`,
      );
    }
    if (settings.fill === "nextOpen") {
      const advice =
        `To fill orders at the next close, give fill: "nextClose". For train, that is ` +
        `--env-options '{ fill: nextClose }', and for backtest --fill nextClose.`;
      this.#opens = columns.open;
      if (!hasOpens(prices, price)) {
        throw new OptionError(
          `Orders are filled at the next open, but the prices have no column "open" for their ` +
            `${inspect(price)}. ${advice}`,
        );
      }
      this.#checkPositive("open", this.firstRow + 1, ` ${advice}`);
    }
    const trainingRows = split ? rowsUpTo(times, split.trainEnd) : times.length;
    this.statistics = settings.statistics ?? this.#measure(firstValued, trainingRows);
    this.checksum = checksumOf(times, this.closes, this.firstRow, times.length);
  }

  get featureCount(): number {
    return this.#features.length;
  }

  /** Writes the standardised features of a row to `out`, from `at` on. */
  writeRow(row: number, out: Float32Array, at: number): void {
    const features = this.#features;
    const { mean, std } = this.statistics;
    for (let i = 0; i < features.length; i++) {
      out[at + i] = Math.max(-CLIP, Math.min(CLIP, (features[i].at(row) - mean[i]) / std[i]));
    }
  }

  /** The price at which an order is filled that was placed on seeing `row`. */
  fillPrice(row: number): number {
    if (!this.#opens) return this.closes[row + this.#delay];
    // An open needs the same adjustment for splits and dividends as the traded close has had.
    return this.#opens[row + 1] * (this.closes[row + 1] / this.#columns.close[row + 1]);
  }

  /** The first row at which a feature has a value. An indicator may start late, but have no holes. */
  #startOf({ reads, lookback }: Feature): number {
    const starts = reads.map((name) => {
      const values = this.#columns[name];
      const start = values.findIndex((value) => !Number.isNaN(value));
      const hole = values.findIndex((value, row) => row >= start && !Number.isFinite(value));
      if (hole >= 0)
        this.#refuse(name, hole, "a finite number. Fill it in, or use other features.");
      return start;
    });
    return Math.max(...starts) + lookback;
  }

  #checkPositive(name: string, from: number, advice: string): void {
    const values = this.#columns[name];
    const bad = values.findIndex((value, row) => row >= from && !(value > 0 && value < Infinity));
    if (bad >= 0) this.#refuse(name, bad, `a price above 0.${advice}`);
  }

  #refuse(name: string, row: number, expected: string): never {
    const value = this.#columns[name][row];
    throw new OptionError(
      `The column ${inspect(name)} has ${Number.isNaN(value) ? "a gap" : value} at ` +
        `${formatTime(this.times[row])}, but Trading-v0 needs ${expected}`,
    );
  }

  /** By Welford's method. A feature that never varies is only centred. */
  #measure(from: number, end: number): FeatureStatistics {
    if (end - from < 2) {
      throw new OptionError(
        `Trading-v0's features start at ${formatTime(this.times[from])}, which leaves no training ` +
          `rows to take their statistics from. Give a longer training part.`,
      );
    }
    const moments = this.#features.map((feature) => {
      let [mean, squares] = [0, 0];
      for (let row = from; row < end; row++) {
        const delta = feature.at(row) - mean;
        mean += delta / (row - from + 1);
        squares += (delta * delta * (row - from)) / (row - from + 1);
      }
      const std = Math.sqrt(squares / (end - from));
      return { mean, std: std > 1e-12 ? std : 1 };
    });
    return { mean: moments.map(({ mean }) => mean), std: moments.map(({ std }) => std) };
  }
}

/** A checksum of the times and prices of some rows. */
export function checksumOf(
  times: Float64Array,
  closes: Float64Array,
  from: number,
  end: number,
): number {
  return crc32(closes.subarray(from, end), crc32(times.subarray(from, end)));
}
