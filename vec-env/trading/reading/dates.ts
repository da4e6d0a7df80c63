import { DAY, formatTime } from "../prices.js";
import { isWeekdayOf, monthNamed } from "./date-words.js";
import { readZone, type Zone } from "./zones.js";

export const DATE_ORDERS = ["ymd", "dmy", "mdy"] as const;
export type DateOrder = (typeof DATE_ORDERS)[number];

/** A day as it was written, and its start under each of `DATE_ORDERS`: NaN where that cannot be. */
export type Day = { text: string; starts: readonly number[] };
/** `clock` is the milliseconds since the day's start. */
export type Stamp = { day: Day; clock: number; zone: Zone | undefined };

const NEXT_YEAR = new Date().getUTCFullYear() + 1;
/** A count beyond this is something else, such as the hour 2024013109. */
const LATEST = Math.max(2e12, Date.UTC(NEXT_YEAR + 1, 0));
/** Day 0 of a spreadsheet's serial dates. */
const SERIAL_EPOCH = Date.UTC(1899, 11, 30);

// Each pattern spans its whole text, so no character goes unread.
const HALF = String.raw`(?:([ap])\.? ?m\.?(?![a-z]))`;
const ZONE = String.raw`(?:utc|gmt)?[-+][\d:]+|[a-z]+/[a-z_/]+|[a-z]{1,4}`;
const TIME = String.raw`(?:${HALF} ?)?(\d\d?)(?::(\d\d)(?::(\d\d)([.,]\d+)?)?|(?=[ -]?[ap]m))(?:[ -]?${HALF})? ?(${ZONE})?$`;
const [CLOCK, CLOCK_AT_END] = [`^`, `(?:T|,? (?:at )?)`].map((start) => RegExp(start + TIME, "i"));
const COMPACT = /^((?:18|19|20)\d{6})[ T]?(\d\d)(\d\d)(\d\d)?(Z?)$/;
/** Where `a`, `b` and `c` stand, the order is open. */
const DAYS = [
  /^(?<y>\d{4})(?<s>[-–_/ ]|\. ?|(?=\p{L}))(?<m>\d\d?|\p{L}+)\k<s>(?<d>\d\d?)[.Z]?$/u,
  /^(?<a>\d\d?)(?<s>[-–_/ ]|\. ?| \/ )(?<b>\d\d?)\k<s>(?<c>\d\d?|\d{4})(?:\.| ?[гr]\.)?$/,
  /^(?<y>\d{4})(?<m>\d\d)(?<d>\d\d)$/,
  /^(?<a>\d\d)(?<b>\d\d)(?<c>\d\d)$/,
  /^(?<y>\d{4})[年년] ?(?<m>\d\d?)[月월] ?(?<d>\d\d?)[日일]$/,
  /^(?<d>\d\d?)(?:\.|st|nd|rd|th|er)?[-/ ]?(?:de |of )?(?<m>\p{L}+)\.?,?[-/ ]?(?:de |')?(?<y>\d\d|\d{4})(?: ?[гr]\.)?$/u,
  /^(?<m>\p{L}+)\.?[-/ ]?(?<d>\d\d?)(?:st|nd|rd|th)?(?:, ?|[-/ ])'?(?<y>\d\d|\d{4})$/u,
  /^(?<m>\p{L}+)\.?[- ](?<y>\d{4})$/u,
  /^(?<y>\d{4})-(?<m>\d\d)$/,
];
const WEEKDAY = /^([\p{L}-]+)\.?,? (.*)$|^(.*?),?(?: \(?|\()(\p{L}+)\)?$/u;

/** Rows that follow each other mostly share their day. */
let last: Day = { text: "1970-01-01", starts: [0, 0, 0] };

/** Reads a date, with or without a time of day, unless a character of it is not understood. */
export function readStamp(cell: string): Stamp | undefined {
  if (cell.length > 64) return undefined;
  const compact = COMPACT.exec(cell);
  if (!compact && /^[1-9](?:\d{4}|\d{8,18})(?:[.,]\d+)?$/.test(cell)) return counted(cell);
  const whole = compact
    ? `${compact[1]} ${compact[2]}:${compact[3]}:${compact[4] ?? "00"}${compact[5]}`
    : cell.replace(/\s\s+|[^\S ]/g, " ");
  const match = CLOCK_AT_END.exec(whole);
  const text = match ? whole.slice(0, match.index) : whole;
  if (last.text !== text) {
    const starts = readDay(text) ?? readWithWeekday(text);
    if (!starts.some(Number.isFinite)) return undefined;
    last = { text, starts };
  }
  return match ? timed(last, match) : { day: last, clock: 0, zone: undefined };
}

/** Adds a time from a column of its own. Without colons, it has up to `digits` digits. */
export function withClock({ day }: Stamp, cell: string, digits = 0): Stamp | undefined {
  const width = digits + (digits % 2);
  const bare = cell.length <= width && /^\d+$/.test(cell) && cell.padStart(width, "0");
  const time = bare ? bare.padEnd(6, "0").replace(/\B(?=(..)+$)/g, ":") : cell.replace(/\s+/g, " ");
  const match = CLOCK.exec(time);
  return match ? timed(day, match) : undefined;
}

function timed(day: Day, match: string[]): Stamp | undefined {
  const [, before, hour, minute = 0, second = 0, fraction, after, zone] = match;
  const half = (before ?? after)?.toLowerCase();
  const isHour = +hour < (half === "a" ? 13 : 24) && !(half === "p" && +hour === 0);
  if (!isHour || +minute > 59 || +second > 59 || (before && after)) return undefined;
  const hours = half ? (+hour % 12) + (half === "p" ? 12 : 0) : +hour;
  const seconds = (hours * 60 + +minute) * 60 + +second + +(fraction?.replace(",", ".") ?? 0);
  return { day, clock: Math.round(seconds * 1000), zone: zone ? readZone(zone) : undefined };
}

/** A spreadsheet's count of days, or Unix time in seconds, or a thousandth of that and so on. */
function counted(text: string): Stamp | undefined {
  const count = +text.replace(",", ".");
  const unit = [1, 1e3, 1e6, 1e9].find((one) => count >= 1e8 * one && count < 1e10 * one);
  const time = unit
    ? Math.round(count * (1000 / unit))
    : SERIAL_EPOCH + Math.round(count * 86_400) * 1000;
  if (time >= LATEST) return undefined;
  const start = Math.floor(time / DAY) * DAY;
  if (!last.starts.every((one) => one === start))
    last = { text: formatTime(start), starts: [start, start, start] };
  return { day: last, clock: time - start, zone: unit && 0 };
}

function readDay(text: string): number[] | undefined {
  const parts = DAYS.find((pattern) => pattern.test(text))?.exec(text)!.groups;
  if (!parts) return undefined;
  const { y, m, d = "1", a, b, c } = parts;
  if (y) return new Array<number>(3).fill(dayStart(y, m, d));
  return [dayStart(a, b, c), dayStart(c, b, a), dayStart(c, a, b)];
}

function readWithWeekday(text: string): number[] {
  const [, before, rest, start, after] = WEEKDAY.exec(text) ?? [];
  return (readDay(rest ?? start ?? "") ?? []).map((day) =>
    !Number.isNaN(day) && isWeekdayOf(day, before ?? after) ? day : NaN,
  );
}

function dayStart(y: string, m: string, d: string): number {
  // Prices lie in the past, so the year 62 is 1962.
  const year = +y + (y.length !== 2 ? 0 : 2000 + +y <= NEXT_YEAR ? 2000 : 1900);
  const month = /\d/.test(m) ? +m : monthNamed(m);
  const start = Date.UTC(year, month - 1, +d);
  const exists = month >= 1 && month <= 12 && +d >= 1 && start < Date.UTC(year, month, 1);
  return exists && year >= 1600 && year < 2300 ? start : NaN;
}
