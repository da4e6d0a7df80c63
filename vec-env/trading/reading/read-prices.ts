import { checkOption, checkOptions, rule } from "../../../core/options/index.js";
import { OptionError } from "../../../core/errors.js";
import { inspect } from "../../../core/inspect.js";
import { readFile, readFileSync, statSync } from "../../../host/node.js";
import type { Prices } from "../prices.js";
import { findHeader } from "./find-header.js";
import { FORMAT_RULES, Problem, advise, type PriceFormat } from "./format.js";
import type { Header } from "./header.js";
import { pricesOf } from "./price-table.js";
import { asUtf8, rowsOf } from "./rows.js";

/** Near the longest string that V8 can hold. */
const MAX_BYTES = 500e6;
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
  const refuse = (reason: string): never => {
    throw new OptionError(`Cannot read ${String(path)}: ${reason}.`);
  };
  const file = statSync(path, { throwIfNoEntry: false }) ?? refuse("there is no such file");
  if (!file.isFile()) refuse("it is not a file. Give a CSV file of prices");
  if (file.size > MAX_BYTES) refuse(`it is over the limit of ${MAX_BYTES / 1e6} MB`);
  return [file.ino, file.size, file.mtimeMs];
}

function parseNamed(contents: string | Uint8Array, format: PriceFormat, name: string): Prices {
  checkOptions("The price format", format, FORMAT_RULES);
  let header: Header | undefined;
  try {
    const bytes = asUtf8(contents);
    header = findHeader(bytes, format.columns);
    return pricesOf(rowsOf(bytes, header.delimiter), header, format);
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    const { row, column = header?.date ?? 0, fix } = error.details;
    const label = header?.labels[column] ? ` (${inspect(header.labels[column])})` : "";
    const place = row ? `row ${row}, column ${column + 1}${label} ` : "";
    const advice = fix ? ` ${advise({ ...format, ...fix })}` : "";
    throw new OptionError(`Cannot read ${name}: ${place}${error.message}${advice}`);
  }
}
