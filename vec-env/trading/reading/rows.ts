import type * as Encoding from "@exodus/bytes/encoding-lite.js";
import type * as CsvParse from "csv-parse";
import { Buffer, requirePackage } from "../../../host/node.js";
import { Problem } from "./format.js";

const [CHUNK_BYTES, ROW_BYTES, HEAD_ROWS, MAX_COLUMNS] = [1 << 12, 1 << 16, 100, 1000];

/** With one kind of line end, since the parser is slower with several. */
export function asUtf8(contents: string | Uint8Array): Buffer {
  const { legacyHookDecode } = requirePackage("@exodus/bytes/encoding-lite.js") as typeof Encoding;
  const text = typeof contents === "string" ? contents : legacyHookDecode(contents);
  return Buffer.from(text.replace(/\r\n?/g, "\n"));
}

/** A few rows at a time, so that a large file's cells are never all in memory. */
export function* rowsOf(bytes: Buffer, delimiter: string): Generator<string[]> {
  const { Parser } = requirePackage("csv-parse") as typeof CsvParse;
  const parser = new Parser({
    delimiter,
    bom: true,
    record_delimiter: "\n",
    relax_column_count: true,
    relax_quotes: true,
    max_record_size: ROW_BYTES,
  }).on("error", () => {});
  for (let start = 0; start < bytes.length + CHUNK_BYTES; start += CHUNK_BYTES) {
    const isEnd = start >= bytes.length;
    // Line ends make the parser give up its last row without waiting for the stream to end.
    parser.write(isEnd ? "\n".repeat(8) : bytes.subarray(start, start + CHUNK_BYTES));
    const isStuck = isEnd && parser.readableLength === 0;
    for (let cells; (cells = parser.read() as string[] | null);) yield cells.map(cleanCell);
    if (parser.errored || isStuck) {
      const what = `opens a quote that it does not close, or is over ${ROW_BYTES / 1024} KiB long.`;
      throw new Problem(`row ${parser.info.records + 1} ${what}`);
    }
  }
}

/** The first rows, among which the header is looked for. */
export function headOf(bytes: Buffer, delimiter: string): string[][] {
  const head: string[][] = [];
  try {
    for (const cells of rowsOf(bytes.subarray(0, 4 * ROW_BYTES), delimiter))
      if (head.push(cells.length > MAX_COLUMNS ? [] : cells) === HEAD_ROWS) break;
  } catch (error) {
    // Quotes may well look wrong under a delimiter that is not the file's.
    if (!(error instanceof Problem)) throw error;
  }
  return head;
}

/** Also takes off the `="…"` and the quotes after a space that some programs write. */
function cleanCell(cell: string): string {
  const trimmed = cell.trim();
  return trimmed.endsWith('"') ? trimmed.replace(/^=?"(.*)"$/, "$1").trim() : trimmed;
}
