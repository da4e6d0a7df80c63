import { ANYTHING, COUNT, checkOptions, required } from "../core/options/index.js";
import { Cadence } from "./cadence.js";
import { BaseCallback, flattenCallbacks, type Callback, type HookResult } from "./callback.js";
import type { StepEvent, TrainingEndEvent, TrainingStartEvent } from "./events.js";
import { ChildCallback } from "./hooks.js";

/** The options of `EveryNTimesteps`. */
export interface EveryNTimestepsOptions {
  /** Timesteps between calls, summed over envs. */
  nSteps?: number;
  /** Episodes between calls, instead of `nSteps`. */
  nEpisodes?: number;
  callback: Callback;
}

/** Calls another callback's `onStep` at regular intervals. */
export class EveryNTimesteps extends BaseCallback {
  override readonly runsLast: boolean;
  readonly #cadence: Cadence;
  readonly #child: ChildCallback;

  constructor(options: EveryNTimestepsOptions) {
    super();
    checkOptions("EveryNTimesteps", options, {
      nSteps: COUNT,
      nEpisodes: COUNT,
      callback: required(ANYTHING),
    });
    const { nSteps, nEpisodes, callback } = options;
    this.#cadence = new Cadence("EveryNTimesteps", { nSteps, nEpisodes });
    this.#child = new ChildCallback("EveryNTimesteps's callback", callback);
    this.runsLast = flattenCallbacks(callback).some((child) => child.runsLast);
  }

  override onTrainingStart(event: TrainingStartEvent): HookResult {
    this.#cadence.start(event);
    return this.#child.start(event);
  }

  override onStep(event: StepEvent): HookResult {
    return this.#cadence.isDue(event) ? this.#child.trigger(event) : undefined;
  }

  override onTrainingEnd(event: TrainingEndEvent): HookResult {
    return this.#child.end(event);
  }
}
