import { FRACTION, checkOptions, rule } from "../../core/options/index.js";
import { OptionError, inspect } from "../../core/index.js";

export const HOUR = 3_600_000;
export const DAY = 24 * HOUR;

/**
 * The prices of one asset, oldest first. It is plain data, so it can be sent to a worker. Envs
 * share its arrays: to change a column, make a new one.
 */
export interface Prices {
  /** Milliseconds since 1970, in UTC. */
  readonly times: Float64Array;
  /** A value for each time, NaN where there is none. Only `close` is required. */
  readonly columns: Readonly<Record<string, Float64Array>>;
  /** The first row to trade on. Those before it are history, for windows to look back into. */
  readonly firstRow?: number;
  /** Set by `splitPrices`: the last time of the training part, and of the validation part. */
  readonly split?: { readonly trainEnd: number; readonly validationEnd: number };
}

/** Whether a traded column has opening prices. The column `open` belongs only to the closes. */
export function hasOpens({ columns }: Prices, price: string): boolean {
  return "open" in columns && (price === "close" || price === "adjclose");
}

/** Each part is a share of the rows, or the date that it starts on. */
export interface SplitOptions {
  /** Defaults to 0.15. */
  validation?: number | string;
  /** Defaults to 0.15. */
  test?: number | string;
}

export const PARTS = ["train", "validation", "test"] as const;
export type Part = (typeof PARTS)[number];

const ISO_TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)Z?)?$/;

/** A date such as `"2020-01-31"`, or a time in UTC. */
export const DATE = rule(`a date such as "2020-01-31"`, (text) => !Number.isNaN(timeOf(text)));
const BOUNDARY = { anyOf: [{ ...FRACTION, title: "a share of the rows from 0 to 1" }, DATE] };

/** The time of a `DATE`, or else NaN. With `"end"`, a date stands for its last moment. */
export function timeOf(text: unknown, side: "start" | "end" = "start"): number {
  const [, date, clock] = (typeof text === "string" && ISO_TIME.exec(text)) || [];
  const time = Date.parse(`${date}T${clock ?? (side === "end" ? "23:59:59.999" : "00:00")}Z`);
  // Date.parse takes 30 February for a day in March.
  return !Number.isNaN(time) && formatTime(time).startsWith(date) ? time : NaN;
}

/** ISO 8601, and only the date at midnight. */
export function formatTime(time: number): string {
  return new Date(time).toISOString().replace(/T00:00:00\.000Z$|\.000(?=Z$)/, "");
}

/**
 * Splits prices by time. No part holds a row that is later than its own, and each keeps the earlier
 * rows as history. An env on any part takes its statistics from the training rows alone.
 */
export function splitPrices(prices: Prices, options: SplitOptions = {}): Record<Part, Prices> {
  checkPrices("splitPrices", prices);
  checkOptions("splitPrices", options, { validation: BOUNDARY, test: BOUNDARY });
  const { validation = 0.15, test = 0.15 } = options;

  const { times, firstRow = 0 } = prices;
  const rows = times.length - firstRow;
  const startOf = (part: number | string, end: number): number =>
    typeof part === "string" ? rowsUpTo(times, timeOf(part) - 1) : end - Math.round(part * rows);
  const testRow = startOf(test, times.length);
  const validationRow = startOf(validation, testRow);
  if (validationRow < firstRow + 2 || validationRow > testRow) {
    throw new OptionError(
      `A validation part of ${inspect(validation)} and a test part of ${inspect(test)} do not fit ` +
        `${describePeriod(prices)}. Training comes first, then validation, then the test.`,
    );
  }
  const split = { trainEnd: times[validationRow - 1], validationEnd: times[testRow - 1] };
  return {
    train: { ...rowsOf(prices, firstRow, validationRow), split },
    validation: { ...rowsOf(prices, validationRow, testRow), split },
    test: { ...rowsOf(prices, testRow, times.length), split },
  };
}

/** The prices to trade on from one time to another, both included. */
export function pricesBetween(prices: Prices, from: number, to: number): Prices {
  const { times, firstRow = 0 } = prices;
  const end = rowsUpTo(times, to);
  return rowsOf(prices, Math.min(end, Math.max(firstRow, rowsUpTo(times, from - 1))), end);
}

/** How many of the times are no later than `last`. */
export function rowsUpTo(times: Float64Array, last: number): number {
  return times.findLastIndex((time) => time <= last) + 1;
}

function rowsOf(prices: Prices, firstRow: number, end: number): Prices {
  const columns = Object.entries(prices.columns).map(([name, all]) => [name, all.subarray(0, end)]);
  return {
    ...prices,
    times: prices.times.subarray(0, end),
    columns: Object.fromEntries(columns) as Prices["columns"],
    firstRow,
  };
}

export function describePeriod({ times, firstRow = 0 }: Prices): string {
  const rows = times.length - firstRow;
  if (rows === 0) return "no rows";
  return `the ${rows} rows from ${formatTime(times[firstRow])} to ${formatTime(times.at(-1)!)}`;
}

const checkedTimes = new WeakSet<Float64Array>();

export function checkPrices(owner: string, given: unknown): asserts given is Prices {
  const { times, columns, firstRow = 0 } = (given ?? {}) as Prices;
  const isColumn = (values: unknown): boolean =>
    values instanceof Float64Array && values.length === times.length;
  const fits =
    isColumn(times) &&
    isColumn(columns?.close) &&
    Object.values(columns).every(isColumn) &&
    Number.isInteger(firstRow) &&
    firstRow >= 0 &&
    firstRow <= times.length;
  if (!fits) {
    throw new OptionError(
      `${owner} was given the prices ${inspect(given)} but needs what await readPrices(file) ` +
        `gives, or { times, columns: { close } } with Float64Arrays of one length.`,
    );
  }
  if (checkedTimes.has(times)) return;
  for (let row = 0; row < times.length; row++) {
    if (Math.abs(times[row]) < 8.64e15 && !(times[row] <= times[row - 1])) continue;
    throw new OptionError(
      `${owner} was given prices whose times[${row}] is ${times[row]}, but the times must be ` +
        `milliseconds since 1970, each later than the one before.`,
    );
  }
  checkedTimes.add(times);
}
