import { COUNT, FINITE, POSITIVE, WHOLE, checkOptions, required } from "../core/options/index.js";
import { UsageError } from "../core/errors.js";
import { BaseCallback } from "./callback.js";
import type { EvaluationEvent } from "./evaluation/eval-callback.js";
import type { StepEvent, TrainingEvent } from "./events.js";

/** Stops once an evaluation's mean reward reaches the threshold. Give it to an EvalCallback. */
export class StopTrainingOnRewardThreshold extends BaseCallback {
  readonly #threshold: number;

  constructor(options: { rewardThreshold: number }) {
    super();
    checkOptions("StopTrainingOnRewardThreshold", options, { rewardThreshold: required(FINITE) });
    this.#threshold = options.rewardThreshold;
  }

  override onStep(event: StepEvent): boolean {
    checkIsEvaluation("StopTrainingOnRewardThreshold", event);
    return event.evaluation.meanReward < this.#threshold;
  }
}

/**
 * Stops once more than `maxNoImprovementEvals` evaluations in a row set no new best, not counting
 * the first `minEvals`. Give it to an EvalCallback as `callbackAfterEval`.
 */
export class StopTrainingOnNoModelImprovement extends BaseCallback {
  readonly #patience: number;
  readonly #minEvals: number;

  constructor(options: { maxNoImprovementEvals: number; minEvals?: number }) {
    super();
    checkOptions("StopTrainingOnNoModelImprovement", options, {
      maxNoImprovementEvals: required(WHOLE),
      minEvals: WHOLE,
    });
    this.#patience = options.maxNoImprovementEvals;
    this.#minEvals = options.minEvals ?? 0;
  }

  override onStep(event: StepEvent): boolean {
    checkIsEvaluation("StopTrainingOnNoModelImprovement", event);
    const counted = event.evaluations.length - this.#minEvals;
    return Math.min(event.evaluationsSinceBest, counted) <= this.#patience;
  }
}

/** Stops once the model has finished this many episodes in all, over every env and `learn` call. */
export class StopTrainingOnMaxEpisodes extends BaseCallback {
  readonly #maxEpisodes: number;

  constructor(options: { maxEpisodes: number }) {
    super();
    checkOptions("StopTrainingOnMaxEpisodes", options, { maxEpisodes: required(COUNT) });
    this.#maxEpisodes = options.maxEpisodes;
  }

  override onTrainingStart(event: TrainingEvent): boolean {
    return this.onStep(event);
  }

  override onStep({ numEpisodes }: TrainingEvent): boolean {
    return numEpisodes < this.#maxEpisodes;
  }
}

/** Stops `seconds` after the start of the first `learn` call that it is given to. */
export class StopTrainingOnTime extends BaseCallback {
  readonly seconds: number;
  #deadline = Infinity;

  constructor(options: { seconds: number }) {
    super();
    checkOptions("StopTrainingOnTime", options, { seconds: required(POSITIVE) });
    this.seconds = options.seconds;
  }

  /** @internal Starts the clock, unless it runs already, and gives the milliseconds left. */
  start(): number {
    const now = performance.now();
    this.#deadline = Math.min(this.#deadline, now + this.seconds * 1000);
    return this.#deadline - now;
  }

  override onTrainingStart(): boolean {
    this.start();
    return this.onStep();
  }

  override onStep(): boolean {
    return performance.now() < this.#deadline;
  }
}

function checkIsEvaluation(owner: string, event: StepEvent): asserts event is EvaluationEvent {
  if ("evaluation" in event) return;
  throw new UsageError(
    `${owner} goes by evaluations, so it cannot be passed to learn() itself. ` +
      `Pass new EvalCallback(env, { callbackAfterEval: new ${owner}(...) }).`,
  );
}
