const HOUR = 3_600_000;

/**
 * The index of a row that repeats an hour, in times that are otherwise in order or in reverse: they
 * turn back by less than an hour in the small hours of a Sunday. Sorting would mix the two hours.
 */
export function findClockChange(times: ArrayLike<number>): number | undefined {
  const direction = Math.sign(times[times.length - 1] - times[0]);
  let found: number | undefined;
  for (let i = 1; i < times.length; i++) {
    const back = direction * (times[i - 1] - times[i]);
    if (back <= 0) continue;
    const date = new Date(times[i]);
    if (back >= HOUR || date.getUTCDay() !== 0 || date.getUTCHours() >= 4) return undefined;
    found ??= i;
  }
  return found;
}
