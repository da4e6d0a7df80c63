import { clamp } from "./arrays.js";
import { OptionError } from "./errors.js";
import { inspect } from "./inspect.js";

/** What `linear` returns. It is plain data, so checkpoints and config files can hold it. */
export interface LinearSchedule {
  readonly type: "linear";
  readonly from: number;
  readonly to: number;
}

/** A constant, `linear(from, to)`, or a function of the progress remaining (1 to 0). */
export type Schedule = number | LinearSchedule | ((progressRemaining: number) => number);

/** What remains of training, from 1 to 0: for all schedules alike, or for each by its option's name. */
export type ProgressRemaining = number | ((name: string) => number);

export function remainingFor(name: string, progress: ProgressRemaining): number {
  return typeof progress === "number" ? progress : progress(name);
}

/** A value that moves in a straight line from `from`, where it is given, to `to`. */
export function linear(from: number, to: number): LinearSchedule {
  if (!Number.isFinite(from) || !Number.isFinite(to)) {
    throw new OptionError(
      `linear was given ${inspect(from)} and ${inspect(to)} but needs two finite numbers, ` +
        `as in linear(3e-4, 0).`,
    );
  }
  return Object.freeze({ type: "linear", from, to });
}

/** The value of the option `name` when `progressRemaining` (1 to 0) of training is left. */
export function scheduleValue(schedule: Schedule, progressRemaining: number, name: string): number {
  if (typeof schedule === "number") return schedule;
  // The last rollout may overshoot the budget, which must not turn a rate negative.
  const remaining = clamp(progressRemaining, 0, 1);
  if (typeof schedule === "object") return schedule.to + (schedule.from - schedule.to) * remaining;

  const value = schedule(remaining);
  if (!Number.isFinite(value) || value < 0) {
    throw new OptionError(
      `The schedule for ${name} returned ${inspect(value)} with ${remaining} of training ` +
        `remaining. It must return a finite number, 0 or more.`,
    );
  }
  return value;
}

/** Whether a value changes as training goes on: a line or a function. */
export function isSchedule(value: unknown): boolean {
  return typeof value === "function" || (value as LinearSchedule | null)?.type === "linear";
}
