import { DAY } from "../prices.js";
import { offsetOf, zoneNamed } from "./zones.js";
import type { Zone } from "./zones.js";

export const DATE_ORDERS = ["ymd", "dmy", "mdy"] as const;
export type DateOrder = (typeof DATE_ORDERS)[number];

/** A date and time as it was written, before it is known which of its numbers is the day. */
export interface Stamp {
  /** The time as the clock showed it, under each of `DATE_ORDERS`; NaN where that cannot be. */
  readings: readonly [number, number, number];
  /** That clock's zone. Undefined for a name that is not known. */
  zone: Zone | undefined;
}

const LONGEST = 64;
const NEXT_YEAR = new Date().getUTCFullYear() + 1;
const NO_DATE: Stamp = { readings: [NaN, NaN, NaN], zone: 0 };
const LANGUAGES = ["en", "de", "fr", "es", "it", "pt", "nl", "sv", "da", "pl", "tr", "ru"];
/** Day 0 of a spreadsheet's serial dates. */
const SERIAL_EPOCH = Date.UTC(1899, 11, 30);

const ISO = /^(\d{4})-(\d\d)-(\d\d)(?:[T ]([01]\d|2[0-3]):([0-5]\d):([0-5]\d)(\.\d+)?Z?)?$/;
const COMPACT = /^(\d{4})(\d\d)(\d\d)(?:[ T;,]*(\d\d)(\d\d)(\d\d)?Z?)?$/;
const CLOCK =
  /(?:T|(?<=\s))(\d\d?)(?:[:-](\d\d)(?:[:-](\d\d)([.,]\d+)?)?|(?=[\s-]?[ap]m))[\s-]*(?:([ap])\.?m\.?(?![a-z]*\/))?\s*(?:(?:UTC|GMT)?([-+])(\d\d?):?(\d\d)?|([a-z]{1,4}|[a-z]+\/[a-z_/]+))?$/i;

let monthNames: Map<string, number> | undefined;

/** Reads any usual spelling of a date, with or without a time of day. */
export function readStamp(cell: string): Stamp {
  if (cell.length > LONGEST) return NO_DATE;
  const iso = ISO.exec(cell) ?? (/^(18|19|20)/.test(cell) ? COMPACT.exec(cell) : null);
  if (iso) {
    const clock = clockTime(+(iso[4] ?? 0), +(iso[5] ?? 0), +(iso[6] ?? 0) + +(iso[7] ?? 0));
    const time = dayStart(+iso[1], +iso[2], +iso[3]) + clock;
    if (!Number.isNaN(time)) return certain(time);
  }
  if (/^\d{5,19}([.,]\d+)?$/.test(cell)) return certain(countedTime(+cell.replace(",", ".")));

  const clock = CLOCK.exec(cell);
  const days = readDay(clock ? cell.slice(0, clock.index) : cell);
  if (!clock) return { readings: days, zone: 0 };
  const [, hour, minute = 0, second = 0, fraction = "", half, sign, ahead, andMinutes, name] =
    clock;
  const hours = half && +hour <= 12 ? (+hour % 12) + (/p/i.test(half) ? 12 : 0) : +hour;
  const time = clockTime(hours, +minute, +second + +fraction.replace(",", "."));
  return {
    readings: [days[0] + time, days[1] + time, days[2] + time],
    zone: name ? zoneNamed(name) : offsetOf(sign, ahead, andMinutes),
  };
}

export function isDate({ readings }: Stamp): boolean {
  return !readings.every(Number.isNaN);
}

function certain(time: number): Stamp {
  return { readings: [time, time, time], zone: 0 };
}

/** A spreadsheet's count of days, or Unix time in seconds, or a thousandth of that and so on. */
function countedTime(count: number): number {
  if (count < 80_000) return SERIAL_EPOCH + Math.round(count * 86_400) * 1000;
  const perSecond = [1, 1e3, 1e6, 1e9].find((unit) => count >= 1e8 * unit && count < 1e10 * unit);
  return perSecond ? Math.round(count * (1000 / perSecond)) : NaN;
}

function clockTime(hours: number, minutes: number, seconds: number): number {
  const exists = hours < 24 && minutes < 60 && seconds < 60;
  return exists ? (hours * 60 + minutes) * 60_000 + Math.round(seconds * 1000) : NaN;
}

function dayStart(year: number, month: number, day: number): number {
  if (!(year >= 1600 && year < 2300 && month >= 1 && month <= 12 && day >= 1)) return NaN;
  const start = Date.UTC(year, month - 1, 1) + (day - 1) * DAY;
  return day <= 28 || start < Date.UTC(year, month, 1) ? start : NaN;
}

function readDay(text: string): Stamp["readings"] {
  const compact = COMPACT.exec(text.trim());
  const numbers = compact?.slice(1, 4) ?? text.match(/\d+/g) ?? [];
  const [a, b, c] = numbers;
  const day = (year: string, month: string | number, date: string): number => {
    // Prices lie in the past, so the year 62 is 1962.
    const century = year.length === 2 ? (2000 + +year <= NEXT_YEAR ? 2000 : 1900) : 0;
    return date.length > 2 ? NaN : dayStart(century + +year, +month, +date);
  };
  const only = (time: number): Stamp["readings"] => certain(time).readings;

  if (numbers.length === 3) {
    if (a.length === 4) return only(day(a, b, c));
    return [day(a, b, c), day(c, b, a), day(c, a, b)];
  }
  const month = monthIn(text);
  if (numbers.length === 2 && month)
    return only(a.length === 4 ? day(a, month, b) : day(b, month, a));
  if (numbers.length === 1 && month && a.length === 4) return only(day(a, month, "1"));
  return /^\d{4}-\d\d$/.test(text) ? only(day(a, b, "1")) : NO_DATE.readings;
}

/** The last word that names a month, since a weekday before it may look like one. */
function monthIn(text: string): number | undefined {
  const words = text.toLowerCase().match(/\p{L}{3,}/gu);
  if (!words) return undefined;
  monthNames ??= listMonthNames();
  return words.map((word) => monthNames!.get(word)).findLast(Boolean);
}

function listMonthNames(): Map<string, number> {
  // Excel's German abbreviation is in no standard.
  const names = new Map([["mrz", 3]]);
  for (const language of LANGUAGES) {
    for (const day of [undefined, "numeric"] as const) {
      const format = new Intl.DateTimeFormat(language, { day, month: "long", timeZone: "UTC" });
      for (let month = 1; month <= 12; month++) {
        const parts = format.formatToParts(Date.UTC(2000, month - 1));
        const name = parts.find(({ type }) => type === "month")!.value.toLowerCase();
        // French has juin and juillet, so "jui" is neither.
        for (const short of [name, name.slice(0, 4), name.slice(0, 3)]) {
          names.set(short, (names.get(short) ?? month) === month ? month : 0);
        }
      }
    }
  }
  return names;
}
