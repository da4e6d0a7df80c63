import type * as Encoding from "@exodus/bytes/encoding-lite.js";
import type * as CsvParse from "csv-parse";
import { requirePackage } from "../node.js";
import { Problem } from "./problem.js";

const [CHUNK_BYTES, HEAD_ROWS, MAX_COLUMNS, BYTES_PER_COLUMN] = [1 << 12, 100, 1024, 64];

/** The comma is last, since it may be the decimal mark. */
export const DELIMITERS = ["\t", ";", "|", ","];
/** A first cell that begins a comment. Spreadsheets show ####, #N/A and #REF! in place of a value. */
export const COMMENT = /^#(?!(#{3,}|N\/[AD]|NV|\p{Lu}+[!?])$)/u;

/** UTF-8, unless a byte-order mark says otherwise. */
function decoderFor(bytes: Uint8Array): InstanceType<typeof TextDecoder> {
  const { getBOMEncoding } = requirePackage("@exodus/bytes/encoding-lite.js") as typeof Encoding;
  return new TextDecoder(getBOMEncoding(bytes) ?? "utf-8");
}

/** A few rows at a time, so that a large file's text and cells are never all in memory. */
export function* rowsOf(
  bytes: Uint8Array,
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
  const decoder = decoderFor(bytes);
  for (let start = 0, text = ""; start < bytes.length + CHUNK_BYTES; start += CHUNK_BYTES) {
    const isEnd = start >= bytes.length;
    const endedInCr = text.endsWith("\r");
    text = decoder.decode(bytes.subarray(start, start + CHUNK_BYTES), { stream: !isEnd });
    // The parser is slower with several kinds of line end.
    const lines = text.slice(endedInCr && text[0] === "\n" ? 1 : 0).replace(/\r\n?/g, "\n");
    // More line ends make it give up its last row without waiting for the stream to end.
    parser.write(isEnd ? lines + "\n".repeat(8) : lines);
    const isStuck = isEnd && parser.readableLength === 0;
    for (let cells; (cells = parser.read() as string[] | null);) yield cells.map(cleanCell);
    if (parser.errored || isStuck) {
      const what = `opens a quote that it does not close, or is over ${Math.round(rowBytes / 1024)} KiB long.`;
      throw new Problem(`row ${parser.info.records + 1} ${what}`);
    }
  }
}

/** The first rows, among which the header is looked for. */
export function headOf(bytes: Uint8Array, delimiter: string, maxColumns = MAX_COLUMNS): string[][] {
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
export function startOf(bytes: Uint8Array): string {
  const start = /.*/.exec(decoderFor(bytes).decode(bytes.subarray(0, 200)).trim())![0];
  if (/^PK\W|\0/.test(start)) throw new Problem("it is not text. Unpack it, or save it as CSV.");
  return start;
}

/** Also takes off the `="…"` and the quotes after a space that some programs write. */
function cleanCell(cell: string): string {
  const trimmed = cell.trim();
  return trimmed.endsWith('"') ? trimmed.replace(/^=?"(.*)"$/, "$1").trim() : trimmed;
}
