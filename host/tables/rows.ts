import type * as Encoding from "@exodus/bytes/encoding-lite.js";
import type * as CsvParse from "csv-parse";
import { Buffer, requirePackage } from "../node.js";
import { Problem } from "./problem.js";

const [CHUNK_BYTES, HEAD_ROWS, MAX_COLUMNS, BYTES_PER_COLUMN] = [1 << 12, 100, 1024, 64];

/** The comma is last, since it may be the decimal mark. */
export const DELIMITERS = ["\t", ";", "|", ","];
/** A first cell that begins a comment. Spreadsheets show ####, #N/A and #REF! in place of a value. */
export const COMMENT = /^#(?!(#{3,}|N\/[AD]|NV|\p{Lu}+[!?])$)/u;
/** The label of a row that sums up those above it. */
export const SUMMARY = /^(grand )?(total|sum|gesamt|average|mean|合[計计])\D*$/i;

/** With one kind of line end, since the parser is slower with several. */
export function asUtf8(contents: string | Uint8Array): Buffer {
  const { legacyHookDecode } = requirePackage("@exodus/bytes/encoding-lite.js") as typeof Encoding;
  const text = typeof contents === "string" ? contents : legacyHookDecode(contents);
  return Buffer.from(text.replace(/\r\n?/g, "\n"));
}

/** A few rows at a time, so that a large file's cells are never all in memory. */
export function* rowsOf(
  bytes: Buffer,
  delimiter: string,
  maxColumns = MAX_COLUMNS,
): Generator<string[]> {
  const rowBytes = BYTES_PER_COLUMN * maxColumns;
  const { Parser } = requirePackage("csv-parse") as typeof CsvParse;
  const parser = new Parser({
    delimiter,
    bom: true,
    record_delimiter: "\n",
    relax_column_count: true,
    relax_quotes: true,
    max_record_size: rowBytes,
  }).on("error", () => {});
  for (let start = 0; start < bytes.length + CHUNK_BYTES; start += CHUNK_BYTES) {
    const isEnd = start >= bytes.length;
    // Line ends make the parser give up its last row without waiting for the stream to end.
    parser.write(isEnd ? "\n".repeat(8) : bytes.subarray(start, start + CHUNK_BYTES));
    const isStuck = isEnd && parser.readableLength === 0;
    for (let cells; (cells = parser.read() as string[] | null);) yield cells.map(cleanCell);
    if (parser.errored || isStuck) {
      const what = `opens a quote that it does not close, or is over ${Math.round(rowBytes / 1024)} KiB long.`;
      throw new Problem(`row ${parser.info.records + 1} ${what}`);
    }
  }
}

/** The first rows, among which the header is looked for. */
export function headOf(bytes: Buffer, delimiter: string, maxColumns = MAX_COLUMNS): string[][] {
  const head: string[][] = [];
  try {
    for (const cells of rowsOf(
      bytes.subarray(0, 4 * BYTES_PER_COLUMN * maxColumns),
      delimiter,
      maxColumns,
    ))
      if (head.push(cells.length > maxColumns ? [] : cells) === HEAD_ROWS) break;
  } catch (error) {
    // Quotes may well look wrong under a delimiter that is not the file's.
    if (!(error instanceof Problem)) throw error;
  }
  return head;
}

/** How a file begins, for a message that it has no header. A workbook or an archive is refused. */
export function startOf(bytes: Buffer): string {
  const start = /.*/.exec(bytes.toString("utf8", 0, 200).trim())![0];
  if (/^PK\W|\0/.test(start)) throw new Problem("it is not text. Unpack it, or save it as CSV.");
  return start;
}

/** Also takes off the `="…"` and the quotes after a space that some programs write. */
function cleanCell(cell: string): string {
  const trimmed = cell.trim();
  return trimmed.endsWith('"') ? trimmed.replace(/^=?"(.*)"$/, "$1").trim() : trimmed;
}
