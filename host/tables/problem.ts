import { inspect } from "../../core/inspect.js";

/** What is wrong with a table. With a `fix`, the message ends where the advice to give it goes on. */
export class Problem extends Error {
  /** Rows count from 1, as a spreadsheet shows them, and columns from 0. `fix` holds options. */
  readonly details: { row?: number; column?: number; fix?: object };

  constructor(what: string, details: Problem["details"] = {}) {
    super(what);
    this.details = details;
  }

  /** The message, after its place, as in `row 3, column 2 ("Close") has a gap.` */
  located(labels: readonly string[] = [], usualColumn = 0): string {
    const { row, column = usualColumn } = this.details;
    const label = labels[column] ? ` (${inspect(labels[column])})` : "";
    return row ? `row ${row}, column ${column + 1}${label} ${this.message}` : this.message;
  }
}
