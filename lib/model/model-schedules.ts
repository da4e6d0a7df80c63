import { OptionError } from "../../core/errors.js";
import { isRecord } from "../../core/serializable.js";
import { scheduleValue } from "../../core/schedules.js";
import type { Schedule } from "../../core/schedules.js";
import { isDeepStrictEqual } from "../../host/platform.js";
import type { Progress } from "../training/progress.js";
import { newSpan, remainingAt } from "../training/schedule-spans.js";
import type { Span } from "../training/schedule-spans.js";
import type { Algorithm } from "./algorithm.js";
import type { ModelOptions } from "./model-options.js";
import type { ModelParts } from "./model-parts.js";

/** At 0, these stop all learning. */
const RATES = /learningRate$|^clipRange/i;
/** With less than this share left, a rate on its way to 0 has run out. */
const RUN_OUT = 0.1;

type Definition<Options extends ModelOptions> = Pick<
  Algorithm<Options>,
  "builtInSchedules" | "restartsSchedule"
>;

/** The options that follow the progress of training, each with what errors call it. */
export function schedulesIn<Options extends ModelOptions>(
  algorithm: Definition<Options>,
  options: Options,
): Record<string, string> {
  const given = Object.entries<unknown>(options)
    .filter(
      ([, value]) => typeof value === "function" || (isRecord(value) && value.type === "linear"),
    )
    .map(([name]) => [name, name] as const);
  return { ...Object.fromEntries(given), ...algorithm.builtInSchedules?.(options) };
}

/**
 * Decides which timesteps each of a model's schedules spans. A schedule begins when it is given,
 * and goes on from where it stands whenever its end moves.
 */
export class ModelSchedules<Options extends ModelOptions> {
  readonly #algorithm: Definition<Options>;
  readonly #parts: ModelParts<Options>;
  readonly #progress: Progress;

  constructor(algorithm: Definition<Options>, parts: ModelParts<Options>, progress: Progress) {
    this.#algorithm = algorithm;
    this.#parts = parts;
    this.#progress = progress;
  }

  /** Refuses schedules that have no end in a run that ends at `last`. */
  checkEnd(last: number, options: Options = this.#parts.options): void {
    if (options.scheduleTimesteps !== null || last < Infinity) return;
    const [label] = Object.values(schedulesIn(this.#algorithm, options));
    if (label) throw endless(label);
  }

  /** For a loop of the user's own, where only an earlier `learn` call can have set a last timestep. */
  checkOwnLoop(): void {
    this.checkEnd(this.#progress.budget?.timesteps ?? Infinity);
    for (const [name, label] of Object.entries(schedulesIn(this.#algorithm, this.#parts.options))) {
      const { since, end, remaining } = this.#progress.schedules.get(name)!;
      if (end <= since && remaining === 1) throw endless(label);
    }
  }

  /** Call it before `last` becomes the end of the budget. */
  beginCall(last: number): void {
    const { timesteps, budget, schedules } = this.#progress;
    const isNewRun = last > timesteps && last !== budget?.timesteps;
    for (const [name, span] of schedules) {
      const value = this.#parts.options[name as keyof Options] as Schedule;
      const firstValue = typeof value === "function" ? scheduleValue(value, 1, name) : undefined;
      // A load needs a function again in any case. Other values ask for a schedule that is over to begin anew.
      const isMeantAnew =
        firstValue !== undefined
          ? firstValue !== (span.firstValue ?? firstValue)
          : timesteps >= span.end && this.#parts.options.scheduleTimesteps === null;
      if (span.isRepeated && isNewRun && isMeantAnew) this.#restart(name, false);
      Object.assign(schedules.get(name)!, { isRepeated: false, firstValue });
    }
    this.aim(last);
  }

  /** Follows a change from the options `before`. The user `named` some, and `missing` were functions. */
  follow(before: Options, named: readonly string[], missing: readonly string[]): void {
    const { options, missingFunctions } = this.#parts;
    const isNewLength = options.scheduleTimesteps !== before.scheduleTimesteps;
    const restarted = this.#algorithm.restartsSchedule?.(before, options);
    const known = schedulesIn(this.#algorithm, before);
    for (const name of Object.keys(schedulesIn(this.#algorithm, options))) {
      const [was, is] = [before[name as keyof Options], options[name as keyof Options]];
      const isSame = missing.includes(name)
        ? typeof is === "function" || missingFunctions.includes(name)
        : name in known && isDeepStrictEqual(was, is);
      if (!isSame || name === restarted) this.#restart(name, isNewLength);
      else if (named.includes(name)) this.#progress.schedules.get(name)!.isRepeated = true;
    }
    this.aim();
  }

  /** Points each schedule at its end. One that has no span yet has run since step 0. */
  aim(last = this.#progress.budget?.timesteps ?? Infinity): void {
    const { options, missingFunctions } = this.#parts;
    const { schedules } = this.#progress;
    const names = [...Object.keys(schedulesIn(this.#algorithm, options)), ...missingFunctions];
    for (const name of schedules.keys()) if (!names.includes(name)) schedules.delete(name);
    for (const name of names) {
      const span = schedules.get(name);
      const length = options.scheduleTimesteps;
      const end = length === null ? last : (span?.origin ?? 0) + length;
      if (end !== span?.end)
        schedules.set(name, span ? this.#moved(name, span, end) : newSpan(0, 0, end));
    }
  }

  #moved(name: string, span: Span, end: number): Span {
    const since = this.#progress.timesteps;
    const remaining = remainingAt(span, since);
    const schedule = this.#parts.options[name as keyof Options] as Schedule;
    // Held there, it would make further training useless. It stands where a run of the whole length would.
    if (remaining < RUN_OUT && RATES.test(name) && scheduleValue(schedule ?? 0, 0, name) === 0) {
      return { ...span, since: span.origin, remaining: 1, end };
    }
    return { ...span, since, remaining, end };
  }

  /** It ends with a `scheduleTimesteps` that is under way, and spans any other from now. */
  #restart(name: string, isNewLength: boolean): void {
    const { timesteps, schedules } = this.#progress;
    const origin = schedules.get(name)?.origin ?? 0;
    const isUnderWay =
      !isNewLength && timesteps < origin + (this.#parts.options.scheduleTimesteps ?? 0);
    schedules.set(name, newSpan(isUnderWay ? origin : timesteps, timesteps, Infinity));
  }
}

function endless(label: string): OptionError {
  return new OptionError(
    `${label} is a schedule, but this run has no last timestep for it to end at. ` +
      `Set the option scheduleTimesteps, or give learn() a number of timesteps.`,
  );
}
