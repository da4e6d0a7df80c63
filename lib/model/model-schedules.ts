import { OptionError, isSchedule, scheduleValue, type Schedule } from "../../core/index.js";
import { isDeepStrictEqual } from "../../host/platform.js";
import type { Progress } from "../training/progress.js";
import { newSpan, remainingAt, type Span } from "../training/schedule-spans.js";
import type { ModelOptions } from "./model-options.js";
import type { ModelParts } from "./model-parts.js";
import { hasEpsilon } from "../data/epsilon.js";

/** At 0, these stop all learning. */
const RATES = /learningRate$|^clipRange/i;
/** With less than this share left, a rate on its way to 0 has run out. */
const RUN_OUT = 0.1;

/** The options that follow the progress of training, each with what errors call it. */
export function schedulesIn(options: object): Record<string, string> {
  const given = Object.entries(options).filter(
    ([name, value]) => isSchedule(value) && name !== "extraLoss",
  );
  const schedules = Object.fromEntries(given.map(([name]) => [name, name]));
  // These are no `Schedule`, but follow one of their own from that first value.
  if (
    hasEpsilon(options) &&
    options.explorationFraction > 0 &&
    options.explorationInitialEps !== options.explorationFinalEps
  ) {
    schedules.explorationInitialEps = "The exploration rate ε";
  }
  const { prioritizedReplay, prioritizedReplayBeta0 } = options as Record<string, number>;
  if (prioritizedReplay && prioritizedReplayBeta0 < 1)
    schedules.prioritizedReplayBeta0 = "Prioritized replay's β";
  return schedules;
}

/** The schedules that were functions when the model was saved. */
export function missingSchedules({
  missingFunctions,
}: Pick<ModelParts, "missingFunctions">): string[] {
  return missingFunctions.filter((name) => name !== "extraLoss");
}

/**
 * Decides which timesteps each of a model's schedules spans. A schedule begins when it is given,
 * and goes on from where it stands whenever its end moves.
 */
export class ModelSchedules<Options extends ModelOptions> {
  readonly #parts: ModelParts<Options>;
  readonly #progress: Progress;

  constructor(parts: ModelParts<Options>, progress: Progress) {
    this.#parts = parts;
    this.#progress = progress;
  }

  /** Refuses schedules that have no end in a run that ends at `last`. */
  checkEnd(last: number, options: Options = this.#parts.options): void {
    if (options.scheduleTimesteps !== null || last < Infinity) return;
    const [label] = Object.values(schedulesIn(options));
    if (label) throw endless(label);
  }

  /** For a loop of the user's own, where only an earlier `learn` call can have set a last timestep. */
  checkOwnLoop(): void {
    this.checkEnd(this.#progress.budget?.timesteps ?? Infinity);
    for (const [name, label] of Object.entries(schedulesIn(this.#parts.options))) {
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
    // An ε that has fallen cannot take longer over it, except by falling again.
    const fallsLonger =
      hasEpsilon(before) &&
      hasEpsilon(options) &&
      options.explorationFraction > before.explorationFraction;
    const restarted = fallsLonger ? "explorationInitialEps" : undefined;
    const known = schedulesIn(before);
    for (const name of Object.keys(schedulesIn(options))) {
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
    const { options } = this.#parts;
    const { schedules } = this.#progress;
    const names = [...Object.keys(schedulesIn(options)), ...missingSchedules(this.#parts)];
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
