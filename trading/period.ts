import { checkOption, choice } from "../core/options/index.js";
import { OptionError } from "../core/errors.js";
import { checksumOf } from "../vec-env/trading/market.js";
import {
  DATE,
  PARTS,
  describePeriod,
  formatTime,
  pricesBetween,
  rowsUpTo,
  timeOf,
} from "../vec-env/trading/prices.js";
import type { Part, Prices } from "../vec-env/trading/prices.js";
import type { TradingProvenance } from "../vec-env/trading/provenance.js";

export interface PeriodOptions {
  /**
   * The rows to trade on, by the dates of the model's own split. By default, the test part of the
   * prices that the model was trained on, and all of any others.
   */
  part?: Part | "all";
  /** The first date to trade on, such as `"2020-01-31"`. Earlier rows still fill the window. */
  from?: string;
  /** The last one. */
  to?: string;
}

/** How many of a backtest's steps the model has met before. */
export interface Overlap {
  training: number;
  validation: number;
}

/** The prices that a backtest trades on, and the part that they are if one was chosen. */
export function choosePeriod(
  prices: Prices,
  trained: TradingProvenance,
  { from, to, part: given }: PeriodOptions,
): { prices: Prices; part: Part | "all" } {
  if (from !== undefined) checkOption("backtest", "from", from, DATE);
  if (to !== undefined) checkOption("backtest", "to", to, DATE);
  const isOpen = from === undefined && to === undefined && !prices.split;
  const part = given ?? (isOpen && holdsTestPart(prices, trained) ? "test" : "all");
  checkOption("backtest", "part", part, choice([...PARTS, "all"]));

  const [first, trainEnd] = trained.period;
  const validationEnd = heldOutFrom(trained);
  const [start, end] = {
    train: [first, trainEnd],
    validation: [trainEnd + 1, validationEnd],
    test: [validationEnd + 1, Infinity],
    all: [-Infinity, Infinity],
  }[part];
  const chosen = pricesBetween(
    prices,
    Math.max(start, from ? timeOf(from) : start),
    Math.min(end, to ? timeOf(to, "end") : end),
  );
  if (chosen.times.length - chosen.firstRow! >= 2) return { prices: chosen, part };
  const wanted = [
    part !== "all" && `in the model's ${part} part`,
    from && `from ${from}`,
    to && `up to ${to}`,
  ];
  throw new OptionError(
    `A backtest needs two rows or more, but fewer lie ${wanted.filter(Boolean).join(" ") || "there"} ` +
      `among ${describePeriod(prices)}. The model was trained up to ${formatTime(trainEnd)}.`,
  );
}

function heldOutFrom({ period, validationEnd }: TradingProvenance): number {
  return Math.max(period[1], validationEnd ?? -Infinity);
}

/** Whether these are the prices that the model was trained on, with rows beyond those it has met. */
function holdsTestPart({ times, columns }: Prices, trained: TradingProvenance): boolean {
  const { period, settings, checksum } = trained;
  const [from, end] = [rowsUpTo(times, period[0] - 1), rowsUpTo(times, period[1])];
  return (
    times.length - rowsUpTo(times, heldOutFrom(trained)) >= 2 &&
    Object.hasOwn(columns, settings.price) &&
    checksumOf(times, columns[settings.price], from, end) === checksum
  );
}

/** Compares the times of a backtest with all the periods that its model has trained on. */
export function findOverlap(
  times: Float64Array,
  records: readonly TradingProvenance[],
): { overlap: Overlap; warnings: string[] } {
  const overlap = { training: 0, validation: 0 };
  const first = Math.min(...records.map(({ period }) => period[0]));
  const last = Math.max(...records.map(({ period }) => period[1]));
  let earlier = 0;
  for (const time of times.subarray(1)) {
    if (records.some(({ period }) => time >= period[0] && time <= period[1])) overlap.training++;
    else if (time < last) earlier++;
    else if (records.some((record) => time <= heldOutFrom(record))) overlap.validation++;
  }
  const share = (count: number): string => `${count} of the ${times.length - 1} steps`;
  const training = `the training period, ${formatTime(first)} to ${formatTime(last)}`;
  const warnings = [
    overlap.training > 0 &&
      `${share(overlap.training)} overlap ${training}. The model has met that time, so the result flatters it.`,
    overlap.validation > 0 &&
      `${share(overlap.validation)} lie in the validation period. If the model was chosen by its score there, the result flatters it.`,
    earlier > 0 &&
      `${share(earlier)} come before the end of ${training}. No trader at that time could have had this model.`,
  ];
  return { overlap, warnings: warnings.filter((warning) => warning !== false) };
}
