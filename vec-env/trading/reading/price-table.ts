import { inspect } from "../../../core/inspect.js";
import { DAY, formatTime } from "../prices.js";
import type { Prices } from "../prices.js";
import { findClockChange } from "./clock-change.js";
import { DateColumn, dateCell } from "./date-column.js";
import { isDate, readStamp } from "./dates.js";
import { advise } from "./format.js";
import type { PriceFormat } from "./format.js";
import { findGaps, usualStep } from "./gaps.js";
import type { Header } from "./header.js";
import { NumberColumns } from "./number-columns.js";
import { evidenceOf, isMissing, readNumber } from "./numbers.js";
import { Problem } from "./problem.js";

/** Yahoo and FRED give a day without trading a row that holds nothing but these. */
const CLOSED = /^(null|\.)$/;
/** But for what a spreadsheet shows in place of a value: ####, #N/A, #REF! and the like. */
const COMMENT = /^#(?!(#{3,}|N\/[AD]|NV|\p{Lu}+[!?])$)/u;

/** Takes the rows below a header, and makes `Prices` of them. */
export class PriceTable {
  readonly #header: Header;
  readonly #format: PriceFormat;
  readonly #dates: DateColumn;
  readonly #numbers: NumberColumns;
  /** The file's row for each of the table's. */
  readonly #rows: number[] = [];
  /** A row of words, which is a footnote unless more prices follow. */
  #stray: Problem | undefined;

  constructor(header: Header, format: PriceFormat) {
    this.#header = header;
    this.#format = format;
    this.#dates = new DateColumn(header, format.dateOrder);
    this.#numbers = new NumberColumns(header, format.decimal);
  }

  add(cells: readonly string[], row: number): void {
    const header = this.#header;
    if (cells.every((cell) => cell === "") || COMMENT.test(cells[0])) return;
    const date = dateCell(header, cells);
    const stamp = readStamp(date);
    if (!isDate(stamp)) return this.#addUndated(cells, date, row);
    if (this.#stray) throw this.#stray;

    this.#checkWidth(cells, row);
    const empty = this.#numbers.missingPrice(cells);
    if (empty !== undefined) {
      const isClosed = cells.every((cell, column) => column === header.date || CLOSED.test(cell));
      if (this.#format.skipEmpty || isClosed) return;
      const what = `has a gap: there is no price. Fill it in or, to leave out such rows,`;
      throw Problem.at(row, empty, header, `${what} ${advise("skipEmpty: true")}.`);
    }
    this.#dates.add(stamp, cells, row);
    this.#numbers.add(cells, row);
    this.#rows.push(row);
  }

  /** Sorts the rows by time, into memory that threads can share. */
  finish(): Prices {
    if (this.#rows.length < 2) {
      const count = this.#rows.length === 0 ? "no row" : "only one row";
      throw this.#stray ?? new Problem(`it has ${count} of prices, but needs two or more.`);
    }
    const unsorted = this.#dates.finish();
    const numbers = this.#numbers.finish();
    const order = this.#rows.map((_, i) => i).sort((a, b) => unsorted[a] - unsorted[b]);
    const sorted = (values: ArrayLike<number>): Float64Array => {
      const column = new Float64Array(new SharedArrayBuffer(8 * order.length));
      for (let i = 0; i < order.length; i++) column[i] = values[order[i]];
      return column;
    };
    const times = sorted(unsorted);
    this.#checkTimes(times, (i) => this.#rows[order[i]]);
    this.#checkClock(unsorted);
    const columns = Array.from(numbers, ([name, values]) => [name, sorted(values)] as const);
    return { times, columns: Object.fromEntries(columns) };
  }

  #addUndated(cells: readonly string[], date: string, row: number): void {
    const header = this.#header;
    const price = cells[header.close] ?? "";
    // Files that were joined end to end repeat their header, and yfinance's has a second row.
    if (price === header.labels[header.close] || date === "Ticker") return;
    const what = `has ${date === "" ? "nothing" : inspect(date)} but needs a date, such as 2020-01-31.`;
    const problem = Problem.at(row, header.date, header, what);
    const hasPrice = evidenceOf(price) !== "none" || !Number.isNaN(readNumber(price, "."));
    // A total has a price but no digit in its label, and a footnote has no price.
    if (hasPrice && (/\d/.test(date) || isMissing(date))) throw problem;
    if (hasPrice || this.#rows.length > 0) this.#stray ??= problem;
  }

  #checkWidth(cells: readonly string[], row: number): void {
    const { labels } = this.#header;
    const width = labels.findLastIndex((label) => label !== "") + 1;
    if (cells.length < width) {
      const what = `is missing: the row has ${cells.length} of the ${width} cells. Is the file cut short?`;
      throw Problem.at(row, cells.length, this.#header, what);
    }
    for (let column = labels.length; column < cells.length; column++) {
      if (cells[column] === "") continue;
      const what = `is beyond the ${width} that have names. A number with a comma in it needs quotes.`;
      throw Problem.at(row, column, this.#header, what);
    }
  }

  #checkClock(unsorted: ArrayLike<number>): void {
    const index = findClockChange(unsorted);
    if (index === undefined) return;
    const what =
      `has ${formatTime(unsorted[index])}, out of order as if the clocks went back. ` +
      `Write the times with their zone or, if the clocks did not, sort the rows.`;
    throw Problem.at(this.#rows[index], this.#header.date, this.#header, what);
  }

  #checkTimes(times: Float64Array, rowOf: (index: number) => number): void {
    const refuse = (index: number, what: string): never => {
      const time = `has ${formatTime(times[index])}`;
      throw Problem.at(rowOf(index), this.#header.date, this.#header, `${time}, ${what}`);
    };
    const twin = times.findIndex((time, i) => time === times[i - 1]);
    if (twin >= 0) {
      refuse(
        twin,
        `a duplicate of row ${rowOf(twin - 1)}. A price file has one row for each time, of one ` +
          `asset. Remove one of the two or, if the clocks went back, write the times with their zone.`,
      );
    }
    const gaps = findGaps(times, this.#format.maxGap);
    if (gaps.length === 0) return;
    const [late] = gaps;
    const spanOf = (index: number): number => times[index] - times[index - 1];
    const longest = gaps.reduce((most, index) => Math.max(most, spanOf(index)), 0);
    const others = gaps.length > 1 ? ` There are ${gaps.length} gaps in all.` : "";
    refuse(
      late,
      `after a gap of ${describeSpan(spanOf(late))} since ${formatTime(times[late - 1])} in row ` +
        `${rowOf(late - 1)}, where rows are usually ${describeSpan(usualStep(times))} apart.${others} ` +
        `Add the missing rows or, if there was no trading, ` +
        `${advise(`maxGap: ${Math.ceil((100 * longest) / DAY) / 100}`)}.`,
    );
  }
}

function describeSpan(milliseconds: number): string {
  const units = { day: DAY, hour: 3_600_000, minute: 60_000, second: 1000 };
  const [unit, size] = Object.entries(units).find(([, size]) => milliseconds >= size) ?? [
    "second",
    1000,
  ];
  const count = Number((milliseconds / size).toPrecision(4));
  return `${count} ${unit}${count === 1 ? "" : "s"}`;
}
