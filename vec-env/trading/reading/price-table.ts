import { inspect } from "../../../core/inspect.js";
import { HOUR, type Prices } from "../prices.js";
import { readStamp, withClock } from "./dates.js";
import { Problem } from "../../../host/tables/problem.js";
import { COMMENT } from "../../../host/tables/rows.js";
import type { PriceFormat } from "./format.js";
import { checkSpacing } from "./gaps.js";
import { columnName, without, type Header } from "./header.js";
import { NumberColumns } from "./number-columns.js";
import { isMissing, sizeOf } from "../../../host/tables/numbers.js";
import { timesOf, type Dates } from "./times.js";

/** Yahoo and FRED give a day without trading a row that holds nothing but these. */
const CLOSED = /^(null|\.)$/;
/** The only rows with a price that need no date: a sum at the end, and yfinance's second header. */
const NO_PRICES = /^(grand )?(total|sum|gesamt|average|mean|合[計计]|ticker$)\D*$/i;
const PM = /^p\.? ?m\.?$/i;
const ASSET =
  /symbol$|ticker$|^(ts|stock|security|asset|instrument|company|product|coin)?(code|name|(?<=.)id)?$|^(isin|cusip|wkn|ric|sym|tic|pair|contract|permno|underlying|(股票|证券)?代码|(銘柄)?コード|종목코드)$/;

/** Makes `Prices` of a file's rows: sorted by time, in memory that threads can share. */
export function pricesOf(all: Iterable<string[]>, header: Header, format: PriceFormat): Prices {
  const numbers = new NumberColumns(header, format.decimal);
  const checkAsset = assetCheck(header);
  const { rows, days, clocks, zones }: Dates = { rows: [], days: [], clocks: [], zones: [] };
  let empty: { row: number; column: number } | undefined;
  for (const { cells, row, stamp } of datedRows(all, header)) {
    const column = numbers.missingPrice(cells);
    if (column === undefined) {
      numbers.add(cells, row);
      checkAsset(cells, row);
      days.push(stamp.day);
      clocks.push(stamp.clock);
      zones.push(stamp.zone);
      rows.push(row);
    } else if (!cells.every((cell, i) => i === header.date || CLOSED.test(cell))) {
      empty ??= { row, column };
    }
  }
  if (empty && (rows.length > 0 ? !format.skipEmpty : empty.column !== header.close)) {
    const fix = rows.length > 0 ? { skipEmpty: true } : without(header, empty.column);
    const what = `has a gap. Fill it in or, to leave out ${rows[0] ? "such rows" : "the column"},`;
    throw new Problem(what, { ...empty, fix });
  }
  const few = `it has ${rows[0] ? "only one" : "no"} row of prices, but needs two or more.`;
  if (rows.length < 2) throw new Problem(few);
  const unsorted = timesOf({ rows, days, clocks, zones }, format.dateOrder);
  const order = rows.map((_, i) => i).sort((a, b) => unsorted[a] - unsorted[b]);
  const sorted = (values: ArrayLike<number>): Float64Array => {
    const column = new Float64Array(new SharedArrayBuffer(8 * order.length));
    for (let i = 0; i < order.length; i++) column[i] = values[order[i]];
    return column;
  };
  const columns = numbers.finish().map(([name, values]) => [name, sorted(values)] as const);
  const times = sorted(unsorted);
  checkSpacing(times, sorted(rows), format.maxGap);
  return { times, columns: Object.fromEntries(columns) };
}

/** Passes over titles, comments and footnotes. Any other row must have a date and all its cells. */
function* datedRows(all: Iterable<string[]>, header: Header) {
  const { names, clock, digits } = header;
  const width = names.findLastIndex(Boolean) + 1;
  // Files that were joined end to end repeat the rows above their first prices.
  const heading = new Set<string>();
  let [row, hasBegun] = [0, false];
  let footnote: Problem | undefined;
  function refuse(column: number, what: string): never {
    throw new Problem(what, { row, column });
  }
  for (const cells of all) {
    const [date = "", price = ""] = [cells[header.date], cells[header.close]];
    const filled = cells.findLastIndex(Boolean);
    if (++row <= header.row) heading.add(cells.join());
    if (row <= header.row || filled < 0 || COMMENT.test(cells[0])) continue;
    const day = readStamp(date);
    if (!day) {
      if (heading.has(cells.join())) continue;
      const what = `has ${inspect(date)} but needs a date, such as 2020-01-31 or 2020-01-31 13:30.`;
      // A lost delimiter moves the price to another cell.
      const hasPrice = (/\d.*\d{4}|\d{4}.*\d/.test(date) ? cells : [price]).some(
        (one) => sizeOf(one) > 0,
      );
      if (hasPrice && !NO_PRICES.test(date || cells[0])) refuse(header.date, what);
      if (hasBegun) footnote ??= new Problem(what, { row });
      else heading.add(cells.join());
      continue;
    }
    if (footnote) throw footnote;
    if (cells.length < width) refuse(cells.length, "is missing. Is the file cut short?");
    if (filled >= names.length)
      refuse(filled, `is beyond the ${names.length} names. A number with a comma needs quotes.`);
    const stamp = clock === undefined || day.clock > 0 ? day : withClock(day, cells[clock], digits);
    if (!stamp) refuse(clock!, `has ${inspect(cells[clock!])} but needs a time, such as 13:30.`);
    const isMorning = stamp.clock > 0 && stamp.clock < 12 * HOUR;
    const half = isMorning ? cells.findIndex((cell, i) => names[i] && PM.test(cell)) : -1;
    if (half >= 0) {
      const what =
        "has PM apart from its time. Join them, as in 1:30 PM, or, to leave out the column,";
      throw new Problem(what, { row, column: half, fix: without(header, half) });
    }
    hasBegun = true;
    yield { cells, row, stamp };
  }
}

/**
 * Refuses a second asset. A column that names it must never change. Under a name that is not
 * known, it shows as a word that has stayed the same until the price leaps.
 */
function assetCheck(header: Header): (cells: string[], row: number) => void {
  const steady = new Map(header.names.flatMap((name, i) => (name ? [[i, ""]] : [])));
  let [count, previous] = [0, ""];
  return (cells, row) => {
    count++;
    for (const [i, code] of steady) {
      if (code === "") steady.set(i, cells[i]);
      if (code === "" || cells[i] === code || cells[i] === "") continue;
      if (columnName(cells[i].normalize("NFKC")) === columnName(code.normalize("NFKC"))) continue;
      const leaps = count > 2 && Math.abs(sizeOf(cells[header.close]) / sizeOf(previous) - 1) > 0.2;
      if (ASSET.test(columnName(header.names[i])) || (leaps && [code, cells[i]].every(isWord))) {
        const what = `has ${inspect(cells[i])} after ${inspect(code)}, but a file holds one asset.`;
        const fix = without(header, i);
        throw new Problem(`${what} Keep one or, if they are the same,`, { row, column: i, fix });
      }
      steady.delete(i);
    }
    previous = cells[header.close];
  };
}

function isWord(cell: string): boolean {
  return /^\p{L}/u.test(cell) && !isMissing(cell) && Number.isNaN(sizeOf(cell));
}
