import { sizeOf } from "../../../host/tables/numbers.js";
import { Problem } from "../../../host/tables/problem.js";
import { COMMENT, rowsOf } from "../../../host/tables/rows.js";
import type { CsvHeader } from "./csv-header.js";
import { readFlag } from "./step-reader.js";

/** The label of a row that sums up those above it. */
const TOTAL = /^((grand )?totals?|sum|summe|gesamt|average|mean|合[計计]):?$/i;

export interface DataRow {
  readonly cells: string[];
  /** From 1, as a spreadsheet shows it. */
  readonly row: number;
  /** Whether the header stands again above it, as where a logger was restarted. */
  readonly isAfterHeader: boolean;
}

/** The rows that hold steps. It skips titles, units, blank rows, comments, totals and footnotes. */
export function* dataRows(bytes: Uint8Array, header: CsvHeader): Generator<DataRow> {
  const { labels, columns } = header;
  const valued = [...columns.observation, ...columns.action];
  // Unused columns count too, since a lost delimiter moves each later cell to the left.
  const width = labels.findLastIndex(Boolean) + 1;
  const hasValue = (cell = ""): boolean =>
    !Number.isNaN(sizeOf(cell)) || readFlag(cell) !== undefined;
  // Files that were joined end to end repeat the rows above their first step.
  const heading = new Set<string>();
  let [row, hasBegun, isAfterHeader] = [0, false, false];
  let label: string | undefined;
  let footnote: Problem | undefined;
  for (const cells of rowsOf(bytes, header.delimiter, header.maxColumns)) {
    const first = cells.find(Boolean);
    if (++row <= header.row) heading.add(cells.join());
    if (row <= header.row || first === undefined) continue;
    const isComment = COMMENT.test(cells[0]);
    const hasValues = valued.some((column) => hasValue(cells[column]));
    if (!hasValues) {
      if (!hasBegun) heading.add(cells.join());
      else if (heading.has(cells.join())) isAfterHeader = true;
      else if (!isComment) footnote ??= interruption(row, valued[0]);
      continue;
    }
    // The same word in row after row is data, such as the name of a mode.
    if (hasBegun && first !== label && TOTAL.test(first)) {
      footnote ??= interruption(row, cells.indexOf(first));
      label = first;
      continue;
    }
    if (isComment && columns.episode[0] !== 0) {
      const what = "begins a comment, but the row holds values. Delete the row, or its #.";
      throw new Problem(what, { row, column: 0 });
    }
    if (footnote) throw footnote;
    if (cells.length < width)
      throw new Problem("is missing. Is the file cut short?", { row, column: cells.length });
    const column = cells.findLastIndex(Boolean);
    if (column >= labels.length) {
      const what = `is beyond the header's ${labels.length} names. A number with a comma needs quotes.`;
      throw new Problem(what, { row, column });
    }
    yield { cells, row, isAfterHeader };
    [hasBegun, isAfterHeader, label] = [true, false, first];
  }
}

function interruption(row: number, column: number): Problem {
  const what =
    "is in a row that holds no step, but steps follow it. Fill the row in, or delete it.";
  return new Problem(what, { row, column });
}
