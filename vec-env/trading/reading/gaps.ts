import { DAY } from "../prices.js";

/** The weekdays that a market may shut for at any time, and around the holidays below. */
const [SHORT_CLOSURE, LONG_CLOSURE] = [4, 10];
/** By calendar, as month/day: the new year, May Day, China's national day, the lunar new year, the Eids. */
const LONG_HOLIDAYS = {
  gregory: ["1/1", "5/1", "10/1"],
  chinese: ["1/1"],
  "islamic-umalqura": ["10/1", "12/10"],
};
/** Months differ in length, and so do days where clocks change. */
const SLACK = 1.5;

/** The usual time from one row to the next. */
export function usualStep(times: Float64Array): number {
  const steps = times.subarray(1).map((time, row) => time - times[row]);
  return steps.sort()[(steps.length - 1) >> 1];
}

/**
 * The rows that come too long after the one before them. In a market that trades all
 * week, no bar may be missing. Any other closes for nights, weekends and holidays, and for breaks
 * that end at the same time on several days.
 */
export function findGaps(times: Float64Array, maxGap = 0): number[] {
  const longest = SLACK * usualStep(times);
  const late: number[] = [];
  for (let row = 1; row < times.length; row++) {
    if (times[row] - times[row - 1] > longest) late.push(row);
  }
  if (late.length === 0) return late;

  const resumptions = new Map<number, number>();
  const clockOf = (row: number): number => times[row] - dayOf(times[row]) * DAY;
  for (const row of late) resumptions.set(clockOf(row), (resumptions.get(clockOf(row)) ?? 0) + 1);
  const neverCloses = tradesAllWeek(times);
  const isClosure = (row: number): boolean => {
    const [before, after] = [dayOf(times[row - 1]), dayOf(times[row])];
    if (neverCloses || !isHoliday(before, after)) return false;
    return before < after || resumptions.get(clockOf(row))! > 1;
  };
  return late.filter((row) => times[row] - times[row - 1] > maxGap * DAY + 1 && !isClosure(row));
}

function dayOf(time: number): number {
  return Math.floor(time / DAY);
}

/** 1 January 1970 was a Thursday. */
function isWeekend(day: number): boolean {
  return (((day - 2) % 7) + 7) % 7 < 2;
}

/** Two days in seven are 29%. A market that opens on Sundays, or works them, has at most 20%. */
function tradesAllWeek(times: Float64Array): boolean {
  let onWeekends = 0;
  for (const time of times) if (isWeekend(dayOf(time))) onWeekends++;
  const share = onWeekends / times.length;
  // Above a half, these are weekly rows that are dated on a weekend.
  return share > 0.23 && share < 0.5;
}

let calendars: { format: Intl.DateTimeFormat; holidays: string[] }[] | undefined;

/** Whether a market could be shut on all the days between these two. */
function isHoliday(before: number, after: number): boolean {
  if (after - before > 2 * LONG_CLOSURE) return false;
  const days = Array.from({ length: Math.max(0, after - before - 1) }, (_, i) => before + 1 + i);
  const weekdays = days.filter((day) => !isWeekend(day)).length;
  if (weekdays <= SHORT_CLOSURE || weekdays > LONG_CLOSURE) return weekdays <= SHORT_CLOSURE;

  const numbers = { month: "numeric", day: "numeric", timeZone: "UTC" } as const;
  calendars ??= Object.entries(LONG_HOLIDAYS).map(([calendar, holidays]) => ({
    format: new Intl.DateTimeFormat("en-US", { calendar, ...numbers }),
    holidays,
  }));
  return calendars.some(({ format, holidays }) =>
    days.some((day) => holidays.includes(format.format(day * DAY))),
  );
}
