import { inspect } from "../../../core/inspect.js";
import type { Header } from "./header.js";

/** What is wrong with a price file. The reader adds the file's name. */
export class Problem extends Error {
  /** A problem with one cell. Rows count from 1, as a spreadsheet shows them. */
  static at(row: number, column: number, { labels }: Header, what: string): Problem {
    const label = labels[column] ? ` (${inspect(labels[column])})` : "";
    return new Problem(`row ${row}, column ${column + 1}${label} ${what}`);
  }
}
