import { checkOption, checkOptions, rule } from "../../../core/options/index.js";
import { OptionError } from "../../../core/errors.js";
import { readFile, readFileSync } from "../../../host/node.js";
import { Problem } from "../../../host/tables/problem.js";
import { checkTableFile } from "../../../host/tables/table-file.js";
import type { Prices } from "../prices.js";
import { findHeader } from "./find-header.js";
import { FORMAT_RULES, advise, type PriceFormat } from "./format.js";
import type { Header } from "./header.js";
import { pricesOf } from "./price-table.js";
import { rowsOf } from "../../../host/tables/rows.js";

const isPath = (path: unknown) => path instanceof URL || (typeof path === "string" && path !== "");
const isContents = (value: unknown) => typeof value === "string" || value instanceof Uint8Array;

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
  checkOption("parsePrices", "contents", contents, rule("a string or a Uint8Array", isContents));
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
  checkOption("readPrices", "path", path, rule("a path or a file URL", isPath));
  return checkTableFile(path, OptionError);
}

function parseNamed(contents: string | Uint8Array, format: PriceFormat, name: string): Prices {
  checkOptions("The price format", format, FORMAT_RULES);
  let header: Header | undefined;
  try {
    const bytes = typeof contents === "string" ? new TextEncoder().encode(contents) : contents;
    header = findHeader(bytes, format.columns);
    return pricesOf(rowsOf(bytes, header.delimiter), header, format);
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    const { fix } = error.details;
    const advice = fix ? ` ${advise({ ...format, ...fix })}` : "";
    throw new OptionError(
      `Cannot read ${name}: ${error.located(header?.labels, header?.date)}${advice}`,
    );
  }
}
