import { inspect } from "../../../core/inspect.js";
import { Problem } from "./format.js";
import { PRICE_COLUMNS, columnName, without, type Header } from "./header.js";
import { isMissing, readNumber, sizeOf, type DecimalMark } from "./numbers.js";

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

/** Gathers a file's numbers. All have one decimal mark, which the first telling one settles. */
export class NumberColumns {
  readonly #header: Header;
  readonly #columns: Column[];
  #mark: DecimalMark | undefined;
  #decider = "the format";
  /** The numbers that were read with a point before the mark was known, and their other reading. */
  readonly #pending: { values: number[]; at: number; withComma: number }[] = [];
  #doubt: Problem | undefined;

  constructor(header: Header, mark: DecimalMark | undefined) {
    this.#header = header;
    this.#mark = mark;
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
      if (this.#mark === undefined) this.#weigh(cell, column, row);
      const { value, unit, isAbbreviated } = readNumber(cell, this.#mark ?? ".");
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
    if (this.#doubt && !this.#mark) throw this.#doubt;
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

  /** `12,5` shows a decimal comma, `12` shows nothing, and `1.234` could be either of two numbers. */
  #weigh(cell: string, { values, index }: Column, row: number): void {
    const [withPoint, withComma] = [readNumber(cell, ".").value, readNumber(cell, ",").value];
    if (Object.is(withPoint, withComma)) return;
    if (Number.isNaN(withPoint + withComma)) {
      this.#mark = Number.isNaN(withComma) ? "." : ",";
      this.#decider = `${inspect(cell)} in row ${row}`;
      if (this.#mark === ",") for (const one of this.#pending) one.values[one.at] = one.withComma;
      return;
    }
    this.#pending.push({ values, at: values.length, withComma });
    // MetaTrader never writes 1.234 for a thousand, and nor does what parts its cells with commas.
    const { delimiter, labels, date } = this.#header;
    if (cell.includes(".") && (delimiter === "," || /^<\w+>$/.test(labels[date]))) return;
    const what =
      `has the ambiguous number ${inspect(cell)}: it could be ${withPoint} or ${withComma}, and ` +
      `no other tells. The second has the decimal mark ",". For the first,`;
    this.#doubt ??= new Problem(what, { row, column: index, fix: { decimal: "." } });
  }

  /** Why a cell that is no number is wrong, unless its column is one of text. */
  #meetText(cell: string, column: Column): string | undefined {
    if (!Number.isNaN(sizeOf(cell)))
      return `, but ${this.#decider} has the decimal mark "${this.#mark}"`;
    const isText = column.name !== "volume" && (column.holds ??= "text") === "text";
    return isText ? undefined : " but needs a number";
  }
}
