import { inspect } from "../../../core/inspect.js";
import { DecimalMarkFinder } from "../../../host/tables/decimal-mark.js";
import { Problem } from "../../../host/tables/problem.js";
import { PRICE_COLUMNS, columnName, without, type Header } from "./header.js";
import { isMissing, readNumber, type DecimalMark } from "../../../host/tables/numbers.js";

interface Column {
  index: number;
  name: string;
  isPrice: boolean;
  /** Unknown until the column's first cell that is not empty. Text, such as a note, is left out. */
  holds?: "numbers" | "text";
  /** The currency or the `%` that its cells have shown. */
  unit?: string;
  values: number[];
}

/** Gathers a file's numbers. */
export class NumberColumns {
  readonly #header: Header;
  readonly #columns: Column[];
  readonly #decimal: DecimalMarkFinder;
  /** The numbers that were read with a point before the mark was known, and their other reading. */
  readonly #pending: { values: number[]; at: number; withComma: number }[] = [];

  constructor(header: Header, mark: DecimalMark | undefined) {
    this.#header = header;
    // MetaTrader never writes 1.234 for a thousand, and nor does what parts its cells with commas.
    const prefersPoint = header.delimiter === "," || /^<\w+>$/.test(header.labels[header.date]);
    this.#decimal = new DecimalMarkFinder(mark, "the format", prefersPoint);
    this.#columns = header.names.flatMap((name, index): Column[] => {
      if (name === "" || index === header.date || index === header.clock) return [];
      const isPrice = PRICE_COLUMNS.includes(name);
      return [{ index, name, isPrice, holds: isPrice ? "numbers" : undefined, values: [] }];
    });
  }

  /** The first column of prices in which this row has none. */
  missingPrice(cells: readonly string[]): number | undefined {
    return this.#columns.find(({ isPrice, index }) => isPrice && isMissing(cells[index]))?.index;
  }

  add(cells: readonly string[], row: number): void {
    for (const column of this.#columns) {
      if (column.holds === "text") continue;
      const { index, isPrice } = column;
      const cell = cells[index];
      if (!this.#decimal.mark) this.#weigh(cell, column, row);
      const { value, unit, isAbbreviated } = readNumber(cell, this.#decimal.mark ?? ".");
      let why: string | undefined;
      if (Number.isNaN(value)) why = isMissing(cell) ? undefined : this.#meetText(cell, column);
      else if (isPrice && (isAbbreviated || unit === "%")) why = " but needs a price in full";
      else if (value <= 0 && index === this.#header.close) why = " but needs prices above 0";
      else if (unit && unit !== (column.unit ??= unit))
        why = `, but earlier rows are in ${column.unit}`;
      else column.holds = "numbers";
      if (why) {
        const fix = isPrice ? undefined : without(this.#header, index);
        const what = `has ${inspect(cell)}${why}. Mend it${fix ? " or, to leave out the column," : "."}`;
        throw new Problem(what, { row, column: index, fix });
      }
      column.values.push(value);
    }
  }

  /** The columns of numbers, by name. Punctuation stays only in names that need it to differ. */
  finish(): [string, number[]][] {
    this.#decimal.checkSettled();
    const all = this.#columns.filter(({ holds }) => holds === "numbers");
    return all.flatMap(({ index, name, isPrice, values }): [string, number[]][] => {
      const short = columnName(name);
      const isOther = (one: Column): boolean => one.values.some((x, i) => !Object.is(x, values[i]));
      const rivals = all.filter((one) => one.index !== index && columnName(one.name) === short);
      const twin = rivals.find((one) => one.name === name && isOther(one));
      if (twin && isPrice) {
        const what = `columns ${index + 1} and ${twin.index + 1} are both called ${inspect(name)}`;
        const why = "but a price file holds one asset. To leave out the second,";
        throw new Problem(`${what}, ${why}`, { fix: without(this.#header, twin.index) });
      }
      const isTaken = rivals.some(isOther) || PRICE_COLUMNS.includes(short);
      return [[twin ? `${name}#${index + 1}` : isTaken ? name : short, values]];
    });
  }

  #weigh(cell: string, { values, index }: Column, row: number): void {
    const withComma = this.#decimal.examine(cell, row, index);
    if (withComma !== undefined) this.#pending.push({ values, at: values.length, withComma });
    if (this.#decimal.mark !== ",") return;
    for (const one of this.#pending) one.values[one.at] = one.withComma;
  }

  /** Why a cell that is no number is wrong, unless its column is one of text. */
  #meetText(cell: string, column: Column): string | undefined {
    const conflict = this.#decimal.conflict(cell);
    if (conflict) return conflict;
    const isText = column.name !== "volume" && (column.holds ??= "text") === "text";
    return isText ? undefined : " but needs a number";
  }
}
