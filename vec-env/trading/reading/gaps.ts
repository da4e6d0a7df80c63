import { DAY, HOUR, formatTime } from "../prices.js";
import { Problem } from "../../../host/tables/problem.js";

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
const UNITS = Object.entries({ day: DAY, hour: HOUR, minute: 60_000, second: 1000 });

const dayOf = (time: number): number => Math.floor(time / DAY);
/** 1 January 1970 was a Thursday. */
const isWeekend = (day: number): boolean => (((day - 2) % 7) + 7) % 7 < 2;

/** Refuses sorted times among which one is there twice, or some are missing. */
export function checkSpacing(times: Float64Array, rows: Float64Array, maxGap = 0): void {
  const steps = times.map((time, i) => time - times[i - 1]);
  const twin = steps.indexOf(0);
  if (twin >= 0) {
    const what = `has ${formatTime(times[twin])}, a duplicate of row ${rows[twin - 1]}. Keep one`;
    throw new Problem(`${what} or, if the clocks went back, add the zone.`, { row: rows[twin] });
  }
  const usual = steps.slice(1).sort()[(times.length - 2) >> 1];
  const gaps = findGaps(times, SLACK * usual).filter((i) => steps[i] > maxGap * DAY + 1);
  const [late, longest] = [gaps[0], gaps.reduce((most, i) => Math.max(most, steps[i] / DAY), 0)];
  if (gaps.length === 0) return;
  const what =
    `has ${formatTime(times[late])}, after a gap of ${describeSpan(steps[late])} since ` +
    `${formatTime(times[late - 1])} in row ${rows[late - 1]}, where rows are usually ` +
    `${describeSpan(usual)} apart. Add the missing rows or, if there was no trading,`;
  throw new Problem(what, { row: rows[late], fix: { maxGap: Math.ceil(100 * longest) / 100 } });
}

function describeSpan(milliseconds: number): string {
  const [unit, size] = UNITS.find(([, size]) => milliseconds >= size) ?? UNITS[3];
  const count = Number((milliseconds / size).toPrecision(4));
  return `${count} ${unit}${count === 1 ? "" : "s"}`;
}

/**
 * The rows that come too long after the one before them. In a market that trades all
 * week, no bar may be missing. Any other closes for nights, weekends and holidays, and for breaks
 * that end at the same time on several days.
 */
function findGaps(times: Float64Array, longest: number): number[] {
  const late: number[] = [];
  for (let i = 1; i < times.length; i++) if (times[i] - times[i - 1] > longest) late.push(i);
  if (late.length === 0) return late;
  // Two days in seven are 29%. A market that works Sundays has 20%, and weekly rows may have 100%.
  const onWeekends = times.filter((time) => isWeekend(dayOf(time))).length / times.length;
  if (onWeekends > 0.23 && onWeekends < 0.5) return late;

  const resumptions: Record<number, number> = {};
  const clockOf = (row: number): number => times[row] - dayOf(times[row]) * DAY;
  for (const row of late) resumptions[clockOf(row)] = (resumptions[clockOf(row)] ?? 0) + 1;
  return late.filter((row) => {
    const [before, after] = [dayOf(times[row - 1]), dayOf(times[row])];
    return before === after ? resumptions[clockOf(row)] === 1 : !isHoliday(before, after);
  });
}

/** Whether a market could be shut on all the days between these two. */
function isHoliday(before: number, after: number): boolean {
  if (after - before > 2 * LONG_CLOSURE) return false;
  const days = Array.from({ length: after - before - 1 }, (_, i) => before + 1 + i);
  const weekdays = days.filter((day) => !isWeekend(day)).length;
  if (weekdays <= SHORT_CLOSURE || weekdays > LONG_CLOSURE) return weekdays <= SHORT_CLOSURE;
  return Object.entries(LONG_HOLIDAYS).some(([calendar, holidays]) => {
    const options = { calendar, month: "numeric", day: "numeric", timeZone: "UTC" } as const;
    const format = new Intl.DateTimeFormat("en-US", options);
    return days.some((day) => holidays.includes(format.format(day * DAY)));
  });
}
