import { inspect } from "../../../core/inspect.js";
import { DAY, formatTime } from "../prices.js";
import { DATE_ORDERS } from "./dates.js";
import type { DateOrder, Stamp } from "./dates.js";
import { advise } from "./format.js";
import type { Header } from "./header.js";
import { Problem } from "./problem.js";
import type { Zone } from "./zones.js";

type Candidate = { order: number; times: number[] };

/** Gathers a file's dates under each order of day, month and year, until only one is left. */
export class DateColumn {
  readonly #header: Header;
  /** The times so far, by the index of the order. One that a date rules out is dropped. */
  #candidates: Candidate[];
  readonly #zones: Zone[] = [];
  /** The most digits of a time that has a column of its own and no colon. Any other has 6. */
  #clockDigits = 0;
  /** The cell that first ruled out an order, and the first that two orders read differently. */
  #decider: string | undefined;
  readonly #doubts = new Map<string, { row: number; cell: string; index: number }>();

  constructor(header: Header, given: DateOrder | undefined) {
    this.#header = header;
    const orders = given ? [DATE_ORDERS.indexOf(given)] : [0, 1, 2];
    this.#candidates = orders.map((order) => ({ order, times: [] }));
    this.#decider = given && `the dateOrder "${given}"`;
  }

  add({ readings, zone }: Stamp, cells: readonly string[], row: number): void {
    const cell = dateCell(this.#header, cells);
    if (zone === undefined) {
      const what = `has ${inspect(cell)}, whose time zone is unknown or could be one of several.`;
      const advice = "Remove its name, or write an offset such as +05:30.";
      throw Problem.at(row, this.#header.date, this.#header, `${what} ${advice}`);
    }
    if (this.#candidates.some(({ order }) => Number.isNaN(readings[order]))) {
      this.#candidates = this.#candidates.filter(({ order }) => !Number.isNaN(readings[order]));
      if (this.#candidates.length === 0) {
        const what = `has ${inspect(cell)}, whose order of day, month and year is not that of ${this.#decider}.`;
        throw Problem.at(row, this.#header.date, this.#header, `${what} Write all dates alike.`);
      }
      this.#decider = `${inspect(cell)} in row ${row}`;
    }
    const first = readings[this.#candidates[0].order];
    for (const { order, times } of this.#candidates) {
      times.push(readings[order]);
      if (readings[order] === first) continue;
      const rivals = this.#candidates.map((candidate) => candidate.order).join();
      if (!this.#doubts.has(rivals))
        this.#doubts.set(rivals, { row, cell, index: times.length - 1 });
    }
    this.#zones.push(zone);
    this.#clockDigits = Math.max(this.#clockDigits, bareClock(this.#header, cells).length || 6);
  }

  /** The time of each row, in UTC. */
  finish(): Float64Array {
    const times = Float64Array.from(this.#choose());
    // 930 was read as 00:09:30. Where no time has more digits, it is 09:30, and 9 is 09:00.
    const unit = 60 ** (3 - Math.ceil(this.#clockDigits / 2));
    if (unit > 1) {
      times.forEach((time, i) => (times[i] += (unit - 1) * (time - Math.floor(time / DAY) * DAY)));
    }
    // Daily rows are dates: midnight in Tokyo must not become the day before.
    if (times.every((time) => time % DAY === 0)) return times;

    const isNewestFirst = times.at(-1)! < times[0];
    let previous = -Infinity;
    for (let count = 0; count < times.length; count++) {
      const i = isNewestFirst ? times.length - 1 - count : count;
      const zone = this.#zones[i];
      times[i] = previous =
        typeof zone === "number" ? times[i] - zone : zone.timeOf(times[i], previous);
    }
    return times;
  }

  #choose(): number[] {
    const all = this.#candidates;
    const inOrder = all.filter(({ times }) => isMonotonic(times));
    const likely = inOrder.length > 0 ? inOrder : all;
    const [first] = likely;
    const agrees = ({ times }: Candidate): boolean =>
      times.every((time, i) => time === first.times[i]);
    if (likely.every(agrees)) return first.times;

    const { row, cell, index } = [...this.#doubts.values()].at(-1)!;
    const dayFirst = likely.find(({ order }) => DATE_ORDERS[order] === "dmy");
    // Whoever parts a date with dots puts the day first.
    if (dayFirst && /^\d+\./.test(cell)) return dayFirst.times;
    const rival = all.find(({ times }) => times[index] !== first.times[index])!;
    const [one, other] = [first, rival].map(({ times }) => formatTime(times[index]));
    const orders = [first, rival].map(({ order }) => DATE_ORDERS[order]);
    throw Problem.at(
      row,
      this.#header.date,
      this.#header,
      `has the ambiguous date ${inspect(cell)}: it could be ${one} or ${other}, and no other ` +
        `row tells. For the first, ${advise(`dateOrder: "${orders[0]}"`)}. The second is "${orders[1]}".`,
    );
  }
}

/** A row's date, with its time of day if that has a column of its own. */
export function dateCell(header: Header, cells: readonly string[]): string {
  const day = cells[header.date] ?? "";
  if (header.clock === undefined || day.includes(":")) return day;
  const digits = bareClock(header, cells);
  if (digits) return `${day} ${digits.padStart(6, "0").replace(/\B(?=(..)+$)/g, ":")}`;
  return /^\d\d?:/.test(cells[header.clock] ?? "") ? `${day} ${cells[header.clock]}` : day;
}

/** A time of day that is only digits, such as 093000, or else nothing. */
function bareClock({ date, clock }: Header, cells: readonly string[]): string {
  const isBare =
    clock !== undefined && /^\d{1,6}$/.test(cells[clock]) && !cells[date].includes(":");
  return isBare ? cells[clock] : "";
}

function isMonotonic(times: readonly number[]): boolean {
  const direction = Math.sign(times.at(-1)! - times[0]);
  return times.every((time, i) => i === 0 || (time - times[i - 1]) * direction >= 0);
}
