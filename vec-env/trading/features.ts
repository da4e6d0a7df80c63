import { OptionError, inspect } from "../../core/index.js";
import { nearestName } from "../../core/options/index.js";
import type { Prices } from "./prices.js";
import { columnName, spelling } from "./reading/header.js";

/** A number for each row, from that row and those before it. */
export interface Feature {
  /** How many rows before its own it reads. */
  lookback: number;
  /** The columns that it reads. */
  reads: string[];
  at(row: number): number;
}

const MAX_ROWS = 10_000;
const KINDS = ["return", "trend", "volatility", "range", "change", "column"];

/** A column by its name, in any case, and with any punctuation that leaves no doubt. */
export function findColumn({ columns }: Prices, name: string, use: string): string {
  const names = Object.keys(columns);
  if (names.includes(name)) return name;
  const alike = (key: (name: string) => string): string[] =>
    names.filter((own) => key(own) === key(name));
  const [found, rival] = alike(spelling).length > 0 ? alike(spelling) : alike(columnName);
  if (found !== undefined && rival === undefined) return found;
  throw new OptionError(
    `${use} needs the column ${inspect(name)}, but the prices have only ${names.join(", ")}.`,
  );
}

/** The feature that a name such as `"trend:20"` or `"rsi"` stands for. `price` is the traded column. */
export function makeFeature(name: string, prices: Prices, price: string): Feature {
  const [kind, ...rest] = name.split(":");
  const argument = rest.join(":");
  const use = `The feature ${inspect(name)}`;
  const closes = prices.columns[price];
  const rows = (least: number, byDefault: number): number => {
    const count = rest.length === 0 ? byDefault : Number(argument);
    if (Number.isInteger(count) && count >= least && count <= MAX_ROWS) return count;
    throw new OptionError(`${use} needs from ${least} to ${MAX_ROWS} rows, as in "${kind}:20".`);
  };

  if (kind === "return") {
    const lookback = rows(1, 1);
    return {
      lookback,
      reads: [price],
      at: (row) => Math.log(closes[row] / closes[row - lookback]),
    };
  }
  if (kind === "trend") {
    const count = rows(2, 20);
    return { lookback: count - 1, reads: [price], at: (row) => trend(closes, row, count) };
  }
  if (kind === "volatility") {
    const lookback = rows(2, 20);
    return { lookback, reads: [price], at: (row) => volatility(closes, row, lookback) };
  }
  if (name === "range") {
    const reads = ["high", "low"].map((column) => findColumn(prices, column, use));
    const [high, low] = reads.map((column) => prices.columns[column]);
    return { lookback: 0, reads, at: (row) => relativeChange(low[row], high[row]) };
  }
  const isNamed = rest.length > 0 && (kind === "change" || kind === "column");
  if (rest.length > 0 && !isNamed) {
    throw new OptionError(
      `${use} is unknown. Did you mean "${nearestName(kind, KINDS)}:${argument}"?`,
    );
  }
  const column = findColumn(prices, isNamed ? argument : name, use);
  const values = prices.columns[column];
  return isNamed && kind === "change"
    ? { lookback: 1, reads: [column], at: (row) => relativeChange(values[row - 1], values[row]) }
    : { lookback: 0, reads: [column], at: (row) => values[row] };
}

/** How far the price is above its mean over `count` rows. */
function trend(closes: Float64Array, row: number, count: number): number {
  let sum = 0;
  for (let i = row - count + 1; i <= row; i++) sum += closes[i];
  return (closes[row] * count) / sum - 1;
}

/** The root mean square of the last `count` returns. */
function volatility(closes: Float64Array, row: number, count: number): number {
  let sum = 0;
  for (let i = row - count + 1; i <= row; i++) {
    const change = closes[i] / closes[i - 1] - 1;
    sum += change * change;
  }
  return Math.sqrt(sum / count);
}

/** Relative to the mean size of the two, so that it stays within ±2 where a volume is 0. */
function relativeChange(from: number, to: number): number {
  return from === to ? 0 : (2 * (to - from)) / (Math.abs(from) + Math.abs(to));
}
