import { DAY } from "../prices.js";

/** The longest that exchanges shut: Taiwan's takes eight weekdays for the lunar new year. */
const LONGEST_HOLIDAY = 8;
/** Months differ in length, and so do days where clocks change. */
const SLACK = 1.5;

/** The usual time from one row to the next. */
export function usualStep(times: Float64Array): number {
  const steps = times.subarray(1).map((time, row) => time - times[row]);
  return steps.sort()[(steps.length - 1) >> 1];
}

/**
 * The first row that comes too long after the one before it, or −1. In a market that trades all
 * week, no bar may be missing. Any other closes for nights, weekends and holidays, and for breaks
 * that end at the same time on several days.
 */
export function findGap(times: Float64Array, maxGap: number | undefined): number {
  const longest = maxGap === undefined ? SLACK * usualStep(times) : maxGap * DAY + 1;
  const late: number[] = [];
  for (let row = 1; row < times.length; row++) {
    if (times[row] - times[row - 1] > longest) late.push(row);
  }
  if (late.length === 0) return -1;
  if (maxGap !== undefined) return late[0];

  const resumptions = new Map<number, number>();
  const clockOf = (row: number): number => times[row] - dayOf(times[row]) * DAY;
  for (const row of late) resumptions.set(clockOf(row), (resumptions.get(clockOf(row)) ?? 0) + 1);
  const neverCloses = tradesAllWeek(times);
  const isClosure = (row: number): boolean => {
    const [before, after] = [dayOf(times[row - 1]), dayOf(times[row])];
    if (neverCloses || weekdaysBetween(before, after) > LONGEST_HOLIDAY) return false;
    return before < after || resumptions.get(clockOf(row))! > 1;
  };
  return late.find((row) => !isClosure(row)) ?? -1;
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

/** It counts no further than it must. */
function weekdaysBetween(before: number, after: number): number {
  let count = 0;
  for (let day = before + 1; day < after && count <= LONGEST_HOLIDAY; day++) {
    if (!isWeekend(day)) count++;
  }
  return count;
}
