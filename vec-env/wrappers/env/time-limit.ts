import { COUNT, WHOLE, checkOption, checkOptions, required } from "../../../core/options/index.js";
import { andThen, type Serializable } from "../../../core/index.js";
import { checkStepResult } from "../../stepping/env-results.js";
import type { Awaitable, Env, ResetOptions, ResetResult, StepResult } from "../../env.js";
import { EnvWrapper } from "./env-wrapper.js";

/** The options of `TimeLimit`. */
export interface TimeLimitOptions {
  maxEpisodeSteps: number;
}

/** Truncates an episode after `maxEpisodeSteps` steps. */
export class TimeLimit<Observation = unknown, Action = unknown> extends EnvWrapper<
  Observation,
  Action
> {
  maxEpisodeSteps: number;
  #steps = 0;

  constructor(env: Env<Observation, Action>, limit: number | TimeLimitOptions) {
    super(env);
    const options = typeof limit === "object" && limit ? limit : { maxEpisodeSteps: limit };
    checkOptions("TimeLimit", options, { maxEpisodeSteps: required(COUNT) });
    this.maxEpisodeSteps = options.maxEpisodeSteps;
  }

  override reset(options?: ResetOptions): Awaitable<ResetResult<Observation>> {
    this.#steps = 0;
    return super.reset(options);
  }

  override step(action: Action): Awaitable<StepResult<Observation>> {
    const result = this.env.step(action) as Awaitable<StepResult<Observation>>;
    if (++this.#steps < this.maxEpisodeSteps) return result;
    return andThen(result, (last) => {
      checkStepResult(last);
      return { ...last, truncated: true };
    });
  }

  protected override getOwnState(): Serializable {
    return this.#steps;
  }

  protected override setOwnState(steps: Serializable): void {
    checkOption("TimeLimit", "saved step count", steps, WHOLE);
    this.#steps = steps as number;
  }
}
