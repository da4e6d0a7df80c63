import type { Buffer } from "../../../host/node.js";
import { sizeOf } from "../../../host/tables/numbers.js";
import { Problem } from "../../../host/tables/problem.js";
import { COMMENT, SUMMARY, rowsOf } from "../../../host/tables/rows.js";
import type { CsvHeader } from "./csv-header.js";
import { readFlag } from "./step-reader.js";

export interface DataRow {
  readonly cells: string[];
  /** From 1, as a spreadsheet shows it. */
  readonly row: number;
  /** Whether the header stands again above it, as where a logger was restarted. */
  readonly isAfterHeader: boolean;
}

/** The rows that hold steps. It skips titles, units, blank rows, comments, totals and footnotes. */
export function* dataRows(bytes: Buffer, header: CsvHeader): Generator<DataRow> {
  const { labels, columns } = header;
  const valued = [...columns.observation, ...columns.action];
  // Unused columns count too, since a lost delimiter moves each later cell to the left.
  const width = labels.findLastIndex(Boolean) + 1;
  const hasValue = (cell = ""): boolean =>
    !Number.isNaN(sizeOf(cell)) || readFlag(cell) !== undefined;
  // Files that were joined end to end repeat the rows above their first step.
  const heading = new Set<string>();
  let [row, hasBegun, isAfterHeader] = [0, false, false];
  let footnote: Problem | undefined;
  for (const cells of rowsOf(bytes, header.delimiter, header.maxColumns)) {
    const first = cells.find(Boolean);
    if (++row <= header.row) heading.add(cells.join());
    if (row <= header.row || first === undefined) continue;
    const isComment = COMMENT.test(cells[0]) && columns.episode[0] !== 0;
    const isStep = valued.some((column) => hasValue(cells[column]));
    if (!isStep || isComment || (SUMMARY.test(first) && cells[columns.episode[0]] !== first)) {
      if (!hasBegun) heading.add(cells.join());
      else if (heading.has(cells.join())) isAfterHeader = true;
      else if (!COMMENT.test(cells[0])) {
        const what =
          "is in a row that holds no step, but steps follow it. Fill the row in, or delete it.";
        footnote ??= new Problem(what, { row, column: valued[0] });
      }
      continue;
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
    [hasBegun, isAfterHeader] = [true, false];
  }
}
