import { inspect } from "../../core/inspect.js";
import { readNumber, sizeOf, type DecimalMark } from "./numbers.js";
import { Problem } from "./problem.js";

/** Finds the decimal mark of a table. All its numbers have one mark, which the first clear one shows. */
export class DecimalMarkFinder {
  mark: DecimalMark | undefined;
  #evidence: string;
  readonly #prefersPoint: boolean;
  #doubt: Problem | undefined;

  /** `source` names where a `given` mark is from. With `prefersPoint`, 1.234 alone raises no doubt. */
  constructor(given: DecimalMark | undefined, source: string, prefersPoint: boolean) {
    this.mark = given;
    this.#evidence = source;
    this.#prefersPoint = prefersPoint;
  }

  /**
   * `12,5` shows a decimal comma, and `12` shows nothing. For a cell such as `1.234`, which could be
   * either of two numbers, it returns the one with a decimal comma.
   */
  examine(cell: string, row: number, column: number): number | undefined {
    const [withPoint, withComma] = [readNumber(cell, ".").value, readNumber(cell, ",").value];
    if (Object.is(withPoint, withComma)) return undefined;
    if (Number.isNaN(withPoint + withComma)) {
      this.mark = Number.isNaN(withComma) ? "." : ",";
      this.#evidence = `${inspect(cell)} in row ${row}`;
      return undefined;
    }
    if (this.#doubt || (this.#prefersPoint && cell.includes("."))) return withComma;
    const what =
      `has the ambiguous number ${inspect(cell)}: it could be ${withPoint} or ${withComma}, and ` +
      `no other tells. The second has the decimal mark ",". For the first,`;
    this.#doubt = new Problem(what, { row, column, fix: { decimal: "." } });
    return withComma;
  }

  /** Call it after the last cell. */
  checkSettled(): void {
    if (this.#doubt && !this.mark) throw this.#doubt;
  }

  /** For a cell that is no number with this mark: the end of a message, if it is one with the other. */
  conflict(cell: string): string | undefined {
    if (Number.isNaN(sizeOf(cell))) return undefined;
    return `, but ${this.#evidence} has the decimal mark "${this.mark}"`;
  }
}
