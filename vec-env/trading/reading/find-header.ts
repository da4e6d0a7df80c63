import { inspect } from "../../../core/inspect.js";
import { readStamp } from "./dates.js";
import { Problem } from "../../../host/tables/problem.js";
import { readHeader, type Header } from "./header.js";
import { readNumber, type DecimalMark } from "../../../host/tables/numbers.js";
import { DELIMITERS, headOf, startOf } from "../../../host/tables/rows.js";

/** Orders in which files keep their prices. They serve only as advice. */
const LAYOUTS = ["open high low close", "low high open close", "open close", "close"];

/** The header is the last row that names a closing price before the first row with a date. */
export function findHeader(bytes: Uint8Array, columns?: readonly string[]): Header {
  const given = columns && readHeader(columns);
  if (columns && !given) throw new Problem(`${inspect(columns)} must include "date" and "close".`);
  const heads = DELIMITERS.map((delimiter) => [delimiter, headOf(bytes, delimiter)] as const);
  let undated: Header | undefined;
  for (const [delimiter, head] of heads) {
    let found = given;
    for (const [above, cells] of head.entries()) {
      // Names that are fewer than the cells may well stand on the wrong ones.
      if (columns && cells.findLastIndex(Boolean) >= columns.length) continue;
      if (cells.length < 2 || cells.length <= (columns?.findLastIndex(Boolean) ?? 0)) continue;
      if (found && readStamp(cells[found.date] ?? "")) {
        const times = head.slice(above).map((row) => row[found!.clock ?? -1] ?? "");
        const digits = Math.max(...times.map((time) => (/^\d+$/.test(time) ? time.length : 0)));
        // Beside the date, a column called "time" may be empty, or hold a whole date too.
        const isClock = times[0] !== "" && !(digits > 6 || (digits === 0 && readStamp(times[0])));
        return { ...found, delimiter, digits, clock: isClock ? found.clock : undefined };
      }
      found = given ?? readHeader(cells, above + 1) ?? found;
      if (found) undated = { ...found, delimiter };
    }
  }
  // Reading on will say which row is at fault.
  if (undated) return undated;

  const start = startOf(bytes);
  const lack = given ? "fits the columns given" : "names a date and a closing price";
  const what = `no row ${lack}. The file starts with ${inspect(start)}.`;
  columns = heads.map(([, head]) => likelyColumns(head)).find(Boolean);
  if (!columns) throw new Problem(`${what} It needs columns such as "Date,Close".`);
  throw new Problem(`${what} Check that these names fit its columns, and`, { fix: { columns } });
}

/** Names under which the first rows make sense: prices are of one size, within their high and low. */
function likelyColumns(head: readonly string[][]): string[] | undefined {
  const rows = head.filter((cells) => cells.length > 1 && cells.some(readStamp));
  const [first = []] = rows;
  const date = first.findIndex(readStamp);
  for (const layout of date < 0 ? [] : LAYOUTS.map((one) => one.split(" "))) {
    const fitsAt =
      (from: number, mark: DecimalMark) =>
      (cells: string[]): boolean => {
        const prices = layout.map((_, i) => readNumber(cells[from + i] ?? "", mark).value);
        const [least, most] = [Math.min(...prices), Math.max(...prices)];
        const [low = least, high = most] = ["low", "high"].map(
          (one) => prices[layout.indexOf(one)],
        );
        return low === least && high === most && most <= 2 * least;
      };
    const starts = (at: number) => rows.every(fitsAt(at, ".")) || rows.every(fitsAt(at, ","));
    const from = [date + 1, date + 2].find(starts);
    if (from === undefined) continue;
    // Investing.com, in any language, has the close first and a change in percent last.
    if (layout.length === 2 && first.at(-1)!.endsWith("%")) layout.reverse();
    if (layout.length === 4) layout.push("volume");
    const names: Record<number, string> = { [from - 1]: "time", [date]: "date" };
    const other = (i: number) => (i !== date && /^[A-Z]/.test(first[i]) ? "symbol" : names[i]);
    return first.map((_, i) => layout[i - from] ?? other(i) ?? "");
  }
  return undefined;
}
