import type * as CsvStringify from "csv-stringify/sync";
import { requirePackage } from "../node.js";

let csv: typeof CsvStringify | undefined;

/** An apostrophe keeps a spreadsheet from running text as a formula. */
export function asText(text: string): string {
  return /^(\s*[=+\-@＝＋－＠]|[\t\r])/.test(text) ? `'${text}` : text;
}

/** Lines of CSV. Pass users' text through `asText` first. */
export function formatCsv(rows: string[][]): string {
  csv ??= requirePackage("csv-stringify/sync") as typeof CsvStringify;
  // Some spreadsheets split at these too, which would let a formula start inside a text.
  return csv.stringify(rows, { quoted_match: /[;\t\r]/ });
}
