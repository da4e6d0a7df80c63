import * as option from "../../core/options/index.js";
import { OptionError } from "../../core/errors.js";
import { findColumn } from "./features.js";
import { PARTS, checkPrices, hasOpens, splitPrices } from "./prices.js";
import type { Part, Prices, SplitOptions } from "./prices.js";
import type { PriceFormat } from "./reading/format.js";
import { readPricesOnce } from "./reading/read-prices.js";

export const FILLS = ["nextOpen", "nextClose", "close"] as const;

/** The mean and the standard deviation of each feature. */
export type FeatureStatistics = { mean: readonly number[]; std: readonly number[] };

/** What decides how an agent sees and trades a market. A model keeps it. */
export type TradingSettings = {
  /** The position that each action stands for. Defaults to `[-1, 0, 1]`. */
  positions: readonly number[];
  /** The share of the equity that a position of 1 takes. By default the largest position takes all. */
  positionSize: number;
  /** A share of each trade's value. Defaults to 0.0005. */
  fee: number;
  /** The share of the price by which each trade is worse than quoted. Defaults to 0.0005. */
  slippage: number;
  /**
   * Where orders are filled: by default at the next row's open or, without one, at its close.
   * `"close"` is the close that the agent has just seen, which is optimistic.
   */
  fill: (typeof FILLS)[number];
  /** The column to trade. Defaults to `adjclose`, or else `close`. */
  price: string;
  /** Defaults to `["return", "trend:20", "volatility:20"]`. */
  features: readonly string[];
  /** How many rows of features an observation holds. Defaults to 10. */
  window: number;
  /** The equity that each episode starts with. Defaults to 10,000. */
  cash: number;
  /** What the features are standardised with. By default, those of the training rows. */
  statistics: FeatureStatistics;
};

/** The `envOptions` of `Trading-v0`. */
export interface TradingOptions extends Partial<TradingSettings> {
  /** From `readPrices` or `splitPrices`, or the path of a file, which the env reads and splits. */
  prices: Prices | string;
  /**
   * Steps in an episode, or their least and most. Episodes then start at random rows. With `null`,
   * each runs through all the prices. Defaults to `[64, 256]`, or `null` on rows held out of training.
   */
  episodeLength?: number | readonly [number, number] | null;
  /** With a path: the part to trade on. Defaults to `"train"`. */
  part?: Part;
  /** With a path: how to split the file. */
  split?: SplitOptions;
  /** With a path: how to read the file. */
  format?: PriceFormat;
}

const MAX_OBSERVATION = 2 ** 20;

const isDistinct = (list: unknown): boolean => new Set(list as []).size === (list as []).length;

const AMOUNT = option.number({ exclusiveMinimum: 0 });
const COST = option.number({
  minimum: 0,
  maximum: 0.1,
  title: "a share from 0 to 0.1, such as 0.001 for 0.1%",
});

const FILE_RULES = { part: option.choice(PARTS), split: option.OBJECT, format: option.OBJECT };
const RULES: Record<keyof TradingOptions, option.Option> = {
  prices: option.ANYTHING,
  positions: option.listOf(option.FINITE, {
    title: "a list of two or more different numbers, such as [-1, 0, 1]",
    minItems: 2,
    accepts: isDistinct,
  }),
  positionSize: AMOUNT,
  fee: COST,
  slippage: COST,
  fill: option.choice(FILLS),
  price: option.text({ title: "the name of a column" }),
  features: option.listOf(option.text(), {
    title: `a list of different names, such as ["return"]`,
    minItems: 1,
    accepts: isDistinct,
  }),
  window: option.COUNT,
  cash: AMOUNT,
  statistics: option.rule("a mean and a std above 0 for each feature", (value) => {
    const { mean, std } = (value ?? {}) as FeatureStatistics;
    return (
      option.allows(option.listOf(option.FINITE), mean) &&
      option.allows(option.listOf(AMOUNT), std) &&
      mean.length === std.length
    );
  }),
  ...FILE_RULES,
  episodeLength: {
    title: "a number of steps, their least and most as in [64, 256], or null",
    anyOf: [
      option.COUNT,
      option.listOf(option.COUNT, { minItems: 2, maxItems: 2 }),
      option.rule("null", (x) => x === null),
    ],
    accepts: (length) => !Array.isArray(length) || length[0] <= length[1],
  },
};

export interface ResolvedOptions {
  prices: Prices;
  settings: Omit<TradingSettings, "statistics"> & Partial<TradingSettings>;
  episodeLength: readonly [number, number] | null;
}

/** Checks the options of a `TradingEnv`, reads any file and fills in the defaults. */
export function resolveOptions(options: TradingOptions): ResolvedOptions {
  option.checkOptions("Trading-v0", options, RULES);
  const prices = pricesOf(options);
  const { columns, times, firstRow = 0, split } = prices;
  const {
    positions = [-1, 0, 1],
    positionSize = 1 / positions.reduce((most, one) => Math.max(most, Math.abs(one)), 0),
    fee = 0.0005,
    slippage = 0.0005,
    price = "adjclose" in columns ? "adjclose" : "close",
    features = ["return", "trend:20", "volatility:20"],
    window = 10,
    cash = 10_000,
    statistics,
    episodeLength = split && times[firstRow] > split.trainEnd ? null : [64, 256],
  } = options;
  if (statistics && statistics.mean.length !== features.length) {
    throw new OptionError(
      `Trading-v0 was given statistics of ${statistics.mean.length} features, but has ${features.length}.`,
    );
  }
  if (window * features.length > MAX_OBSERVATION) {
    throw new OptionError(
      `Trading-v0's window of ${window} rows of ${features.length} features is over the limit of ` +
        `${MAX_OBSERVATION} numbers.`,
    );
  }
  const traded = findColumn(prices, price, "Trading-v0's price");
  const { fill = hasOpens(prices, traded) ? "nextOpen" : "nextClose" } = options;
  const settings = {
    positions,
    positionSize,
    fee,
    slippage,
    fill,
    features,
    window,
    cash,
    statistics,
  };
  return {
    prices,
    settings: structuredClone({ ...settings, price: traded }),
    episodeLength:
      typeof episodeLength === "number" ? [episodeLength, episodeLength] : episodeLength,
  };
}

const splits = new WeakMap<Prices, { key: string; parts: Record<Part, Prices> }>();

function pricesOf(options: TradingOptions): Prices {
  const { prices, part = "train", split, format } = options;
  if (typeof prices === "string") {
    const all = readPricesOnce(prices, format);
    const key = JSON.stringify(split ?? {});
    if (splits.get(all)?.key !== key) splits.set(all, { key, parts: splitPrices(all, split) });
    const chosen = splits.get(all)!.parts[part];
    if (chosen.firstRow! < chosen.times.length) return chosen;
    throw new OptionError(
      `The split ${key} leaves ${prices} no ${part} part. Give it some rows or, if it is wanted only ` +
        `for a run's evaluations, add --eval-freq none.`,
    );
  }
  if (prices === undefined) {
    throw new OptionError(
      `Trading-v0 needs prices. Write makeVecEnv("Trading-v0", { envOptions: { prices } }), or ` +
        `add --prices FILE to the command.`,
    );
  }
  checkPrices("Trading-v0", prices);
  const needless = Object.keys(FILE_RULES).find((name) => options[name as "part"] !== undefined);
  if (needless === undefined) return prices;
  throw new OptionError(
    `Trading-v0's ${needless} is for prices that are given as a path. These have been read ` +
      `already: split them with splitPrices(prices).`,
  );
}
