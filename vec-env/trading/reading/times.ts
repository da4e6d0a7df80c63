import { inspect } from "../../../core/inspect.js";
import { DAY, HOUR, formatTime } from "../prices.js";
import { DATE_ORDERS, type DateOrder, type Day, type Stamp } from "./dates.js";
import { Problem } from "../../../host/tables/problem.js";

/** A file's dates, a list for each part, since a million objects are slow to keep. */
export type Dates = { rows: number[]; days: Day[]; clocks: number[]; zones: Stamp["zone"][] };

/** The time in UTC of each date, in the file's order. */
export function timesOf({ rows, days, clocks, zones }: Dates, given?: DateOrder): Float64Array {
  const order = orderOf(days, rows, given);
  const times = new Float64Array(rows.length).map((_, i) => days[i].starts[order] + clocks[i]);
  const first = clocks.findIndex((clock) => clock > 0);
  const isNewestFirst = times.at(-1)! < times[0];
  // Daily rows are dates: midnight in Tokyo must not become the day before.
  for (let count = 0, previous = -Infinity; first >= 0 && count < times.length; count++) {
    const i = isNewestFirst ? times.length - 1 - count : count;
    const zone = zones[i];
    const isMixed = clocks[i] > 0 && (zone === undefined) !== (zones[first] === undefined);
    if (isMixed || Number.isNaN(zone)) {
      const what = isMixed ? "only some rows have a time zone" : "its time zone is unknown";
      throw new Problem(`is in doubt: ${what}. End every time with an offset such as +05:30.`, {
        row: rows[i],
      });
    }
    previous = typeof zone === "function" ? zone(times[i], previous) : times[i] - (zone ?? 0);
    times[i] = previous;
  }
  checkTurns(times, rows);
  return times;
}

/** The one of `DATE_ORDERS` that all the dates allow. */
function orderOf(days: Day[], rows: number[], given?: DateOrder): number {
  let orders = given ? [DATE_ORDERS.indexOf(given)] : [0, 1, 2];
  const ends = [0, 1, 2].map((order) =>
    days.findIndex(({ starts }) => Number.isNaN(starts[order])),
  );
  if (orders.every((order) => ends[order] >= 0)) {
    const [last, before] = orders.map((order) => ends[order]).sort((a, b) => b - a);
    const other = given ?? `${inspect(days[before].text)} in row ${rows[before]}`;
    const what = `has ${inspect(days[last].text)}, whose order of day, month and year is not that`;
    throw new Problem(`${what} of ${other}.`, { row: rows[last] });
  }
  orders = orders.filter((order) => ends[order] < 0);
  const step = (order: number, i: number) => days[i].starts[order] - days[i - 1].starts[order];
  const runs = (order: number): boolean =>
    [1, -1].some((sign) => days.every((_, i) => i === 0 || sign * step(order, i) >= 0));
  // Every day could be a year of two digits, so there no single date rules out "ymd".
  if (orders[0] === 0 && orders.some(runs)) orders = orders.filter(runs);
  const isYearly = (order: number): number => +(Math.abs(step(order, 1)) > 364 * DAY);
  const [likely] = orders.sort((a, b) => isYearly(a) - isYearly(b));
  const rivalOf = ({ starts }: Day) => orders.find((order) => starts[order] !== starts[likely]);
  // Six digits could also be a year and a month.
  const isBare = !given && /^\d{6}$/.test(days[0].text);
  const index = isBare ? 0 : days.findIndex((day) => rivalOf(day) !== undefined);
  if (index < 0) return likely;

  const [{ text, starts }, rival] = [days[index], rivalOf(days[index])];
  // Whoever parts a date with dots puts the day before the month.
  if (/^\d+\./.test(text) && orders.includes(1) && isYearly(1) === isYearly(likely)) return 1;
  const [one, other] = [likely, rival].map((i) =>
    i === undefined ? "no day" : formatTime(starts[i]),
  );
  const what = `has the ambiguous date ${inspect(text)}: it could be ${one} or ${other}. For the first,`;
  throw new Problem(what, { row: rows[index], fix: { dateOrder: DATE_ORDERS[likely] } });
}

/** Refuses times that sorting would mix up: they turn back only early on a Sunday, or after noon. */
function checkTurns(times: Float64Array, rows: readonly number[]): void {
  const direction = Math.sign(times.at(-1)! - times[0]);
  let found: Problem | undefined;
  for (let i = 1; i < times.length; i++) {
    const back = direction * (times[i - 1] - times[i]);
    if (back <= 0) continue;
    const date = new Date(Math.min(times[i - 1], times[i]));
    const isAutumn = back < HOUR && date.getUTCDay() === 0 && date.getUTCHours() < 4;
    if (!isAutumn && !(back > 6 * HOUR && back < 12 * HOUR && date.getUTCHours() < 6)) return;
    const why = isAutumn ? "the clocks went back. Add the zone" : "PM were missing. Add it";
    const what = `has ${formatTime(times[i])}, out of order as if ${why}, or sort the rows.`;
    found ??= new Problem(what, { row: rows[i] });
  }
  if (found) throw found;
}
