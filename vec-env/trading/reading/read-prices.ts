import { readFileSync, statSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import type * as Encoding from "@exodus/bytes/encoding-lite.js";
import type * as CsvParse from "csv-parse";
import { checkOption, rule } from "../../../core/check-option.js";
import { OptionError } from "../../../core/errors.js";
import { inspect } from "../../../core/inspect.js";
import type { Prices } from "../prices.js";
import { dateCell } from "./date-column.js";
import { isDate, readStamp } from "./dates.js";
import { advise, checkFormat } from "./format.js";
import type { PriceFormat } from "./format.js";
import { readHeader } from "./header.js";
import type { Header } from "./header.js";
import { PriceTable } from "./price-table.js";
import { Problem } from "./problem.js";

/** Near the longest string that V8 can hold. */
const MAX_BYTES = 500e6;
const MAX_COLUMNS = 1000;
const CHUNK_BYTES = 1 << 16;
/** The header is looked for this far down. */
const HEAD_ROWS = 100;
const DELIMITERS = [",", ";", "\t", "|"];

const FILE = rule(
  "a path or a file URL",
  (path) => path instanceof URL || (typeof path === "string" && path !== ""),
);
const CONTENTS = rule(
  "a string or a Uint8Array",
  (contents) => typeof contents === "string" || contents instanceof Uint8Array,
);

const require = createRequire(import.meta.url);

/**
 * Reads a CSV file of one asset's prices, as Yahoo, a broker, an exchange or a spreadsheet saves
 * it. What is ambiguous, missing or there twice is refused with its row and column.
 */
export async function readPrices(path: string | URL, format: PriceFormat = {}): Promise<Prices> {
  checkFile(path);
  return parseNamed(await readFile(path), format, String(path));
}

/** `readPrices` for the contents of a file, such as a download. */
export function parsePrices(contents: string | Uint8Array, format: PriceFormat = {}): Prices {
  checkOption("parsePrices", "contents", contents, CONTENTS);
  return parseNamed(contents, format, "the prices");
}

let lastRead: { key: string; prices: WeakRef<Prices> } | undefined;

/** `readPrices` for envs, which are made without waiting. Those on one thread share one reading. */
export function readPricesOnce(path: string, format: PriceFormat = {}): Prices {
  const key = JSON.stringify([path, format, checkFile(path)]);
  const known = lastRead?.key === key ? lastRead.prices.deref() : undefined;
  const prices = known ?? parseNamed(readFileSync(path), format, path);
  lastRead = { key, prices: new WeakRef(prices) };
  return prices;
}

/** Gives what changes when the file does. */
function checkFile(path: string | URL): number[] {
  checkOption("readPrices", "path", path, FILE);
  const refuse = (reason: string): never => {
    throw new OptionError(`Cannot read ${String(path)}: ${reason}.`);
  };
  const file = statSync(path, { throwIfNoEntry: false }) ?? refuse("there is no such file");
  if (!file.isFile()) refuse("it is not a file. Give a CSV file of prices");
  if (file.size > MAX_BYTES) refuse(`it is over the limit of ${MAX_BYTES / 1e6} MB`);
  return [file.ino, file.size, file.mtimeMs];
}

function parseNamed(contents: string | Uint8Array, format: PriceFormat, name: string): Prices {
  checkFormat(format);
  const { legacyHookDecode } = require("@exodus/bytes/encoding-lite.js") as typeof Encoding;
  try {
    const bytes = Buffer.from(typeof contents === "string" ? contents : legacyHookDecode(contents));
    const { header, headerRow } = findHeader(bytes, format);
    const table = new PriceTable(header, format);
    let row = 0;
    for (const cells of rowsOf(bytes, header.delimiter))
      if (++row > headerRow) table.add(cells, row);
    return table.finish();
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    throw new OptionError(`Cannot read ${name}: ${error.message}`);
  }
}

/** The header is the last row that names a closing price before the first row with a date. */
function findHeader(
  bytes: Buffer,
  { columns }: PriceFormat,
): { header: Header; headerRow: number } {
  const given = columns && readHeader(columns, ",");
  if (columns && !given) {
    throw new Problem(`the columns ${inspect(columns)} must include "date" and "close".`);
  }
  let undated: ReturnType<typeof findHeader> | undefined;
  for (const delimiter of DELIMITERS) {
    let found = given && { header: { ...given, delimiter }, headerRow: 0 };
    let row = 0;
    try {
      for (const cells of rowsOf(bytes.subarray(0, CHUNK_BYTES * 4), delimiter)) {
        if (++row > HEAD_ROWS) break;
        if (cells.length < 2) continue;
        const isData = found && cells.length > found.header.close;
        if (isData && isDate(readStamp(dateCell(found!.header, cells)))) return found!;
        const header =
          given || cells.length > MAX_COLUMNS ? undefined : readHeader(cells, delimiter);
        if (header) undated = found = { header, headerRow: row };
      }
    } catch (error) {
      // Quotes may well look wrong under a delimiter that is not the file's.
      if (!(error instanceof Problem)) throw error;
    }
  }
  // Reading on will say which row is at fault.
  if (undated) return undated;
  if (given) return { header: given, headerRow: 0 };
  const start = bytes
    .toString("utf8", 0, 200)
    .trim()
    .split(/[\r\n]/)[0];
  if (/^PK\W|\0/.test(start))
    throw new Problem("it is not text. Unpack it, or save the sheet as CSV.");
  throw new Problem(
    `no row names a date and a closing price, as "Date,Close" does. The file starts with ` +
      `${inspect(start)}. Add a header, or ${advise(`columns: ["date", "open", "close"]`)}.`,
  );
}

/** A few rows at a time, so that a large file's cells are never all in memory. */
function* rowsOf(bytes: Buffer, delimiter: string): Generator<string[]> {
  const { Parser } = require("csv-parse") as typeof CsvParse;
  const parser = new Parser({
    delimiter,
    bom: true,
    record_delimiter: ["\n", "\r\n", "\r"],
    relax_column_count: true,
    relax_quotes: true,
    max_record_size: CHUNK_BYTES,
  }).on("error", () => {});
  for (let start = 0; start < bytes.length + CHUNK_BYTES; start += CHUNK_BYTES) {
    const isEnd = start >= bytes.length;
    // Line ends make the parser give up its last row without waiting for the stream to end.
    parser.write(isEnd ? "\n".repeat(8) : bytes.subarray(start, start + CHUNK_BYTES));
    const isStuck = isEnd && parser.readableLength === 0;
    for (let cells; (cells = parser.read() as string[] | null);) yield cells.map(cleanCell);
    if (parser.errored || isStuck) {
      throw new Problem(
        `row ${parser.info.records + 1} opens a quote that it does not close, or is over the limit ` +
          `of ${CHUNK_BYTES / 1024} KiB.`,
      );
    }
  }
}

/** Also takes off the `="…"` and the quotes after a space that some programs write. */
function cleanCell(cell: string): string {
  const trimmed = cell.trim();
  return trimmed.endsWith('"') ? trimmed.replace(/^=?"(.*)"$/, "$1").trim() : trimmed;
}
