import { inspect } from "../../../core/inspect.js";
import { advise } from "./format.js";
import { PRICE_COLUMNS } from "./header.js";
import type { Header } from "./header.js";
import { evidenceOf, isMissing, readNumber } from "./numbers.js";
import type { DecimalMark } from "./numbers.js";
import { Problem } from "./problem.js";

interface Column {
  index: number;
  isPrice: boolean;
  /** Unknown until the column's first cell that is not empty. Text, such as a symbol, is left out. */
  holds: "numbers" | "text" | undefined;
  values: number[];
}

/** Gathers a file's numbers. All have one decimal mark, which the first telling one settles. */
export class NumberColumns {
  readonly #header: Header;
  readonly #columns: Column[];
  #mark: DecimalMark | undefined;
  #decider: string;
  /** The numbers that were read with a point before the mark was known, and their other reading. */
  #pending: { values: number[]; at: number; withComma: number }[] = [];
  #doubt: Problem | undefined;

  constructor(header: Header, mark: DecimalMark | undefined) {
    this.#header = header;
    this.#mark = mark;
    this.#decider = "the format";
    this.#columns = header.names.flatMap((name, index): Column[] => {
      if (name === "" || index === header.date || index === header.clock) return [];
      const isPrice = PRICE_COLUMNS.includes(name);
      return [{ index, isPrice, holds: isPrice ? "numbers" : undefined, values: [] }];
    });
  }

  /** The first column of prices in which this row has none. */
  missingPrice(cells: readonly string[]): number | undefined {
    return this.#columns.find(({ isPrice, index }) => isPrice && isMissing(cells[index] ?? ""))
      ?.index;
  }

  add(cells: readonly string[], row: number): void {
    for (const column of this.#columns) {
      if (column.holds === "text") continue;
      const cell = cells[column.index] ?? "";
      if (this.#mark === undefined) this.#weigh(cell, column, row);
      const value = readNumber(cell, this.#mark ?? ".");
      if (!Number.isNaN(value)) column.holds = "numbers";
      else if (!isMissing(cell)) this.#meetText(cell, column, row);
      if (value <= 0 && column.index === this.#header.close) {
        const what = `has the price ${inspect(cell)}, but returns need prices above 0.`;
        throw Problem.at(row, column.index, this.#header, `${what} Mend or remove the row.`);
      }
      column.values.push(value);
    }
  }

  /** The columns of numbers, by name. */
  finish(): Map<string, number[]> {
    if (this.#doubt && !this.#mark) throw this.#doubt;
    const columns = new Map<string, number[]>();
    for (const { index, holds, values } of this.#columns) {
      if (holds !== "numbers") continue;
      const name = this.#header.names[index];
      const twin = columns.get(name);
      if (twin?.some((value, i) => !Object.is(value, values[i]))) {
        throw new Problem(
          `columns ${this.#header.names.indexOf(name) + 1} and ${index + 1} are both called ` +
            `${inspect(name)}. A price file holds one asset: remove or rename one of them.`,
        );
      }
      columns.set(name, values);
    }
    return columns;
  }

  #weigh(cell: string, { values, index }: Column, row: number): void {
    const evidence = evidenceOf(cell);
    if (evidence === "none") return;
    if (evidence === "ambiguous") {
      const [withPoint, withComma] = [readNumber(cell, "."), readNumber(cell, ",")];
      this.#pending.push({ values, at: values.length, withComma });
      // No program parts cells with commas and writes only 1.234 for a thousand.
      if (this.#header.delimiter === "," && cell.includes(".")) return;
      this.#doubt ??= Problem.at(
        row,
        index,
        this.#header,
        `has the ambiguous number ${inspect(cell)}: it could be ${withPoint} or ${withComma}, and ` +
          `no other tells. For the first, ${advise(`decimal: "."`)}. The second is ",".`,
      );
      return;
    }
    this.#mark = evidence;
    this.#decider = `${inspect(cell)} in row ${row}`;
    if (evidence === ",") for (const one of this.#pending) one.values[one.at] = one.withComma;
    this.#pending = [];
  }

  #meetText(cell: string, column: Column, row: number): void {
    const hasOtherMark = evidenceOf(cell) !== "none";
    if (!hasOtherMark && (column.holds ??= "text") === "text") return;
    const what = hasOtherMark
      ? `has ${inspect(cell)}, but ${this.#decider} has the decimal mark "${this.#mark}". Write all numbers alike.`
      : `has ${inspect(cell)} but needs a number.`;
    throw Problem.at(row, column.index, this.#header, what);
  }
}
