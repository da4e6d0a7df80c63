import * as option from "../core/options/index.js";
import type { Callback } from "../callbacks/callback.js";
import { EvalCallback } from "../callbacks/evaluation/eval-callback.js";
import { evaluatePolicy } from "../callbacks/evaluation/evaluate-policy.js";
import type { PlayEnv } from "../callbacks/evaluation/play.js";
import type { StepEvent } from "../callbacks/events.js";
import type { Model } from "../callbacks/model.js";
import type { LearnOptions } from "../callbacks/session.js";
import type { Trial } from "./trial.js";

/** The options of `trial.learn`. */
export interface TrialLearnOptions {
  /** The validation env, or its id or source. Not the env that the model trains on. */
  evalEnv: PlayEnv;
  /** Evenly spaced, the last one after training. Defaults to 5. */
  nEvaluations?: number;
  /** Defaults to 10. */
  nEvalEpisodes?: number;
  /** As in `evaluatePolicy`. */
  stepLimit?: number;
  /** Defaults to true. */
  deterministic?: boolean;
  /** Every evaluation of every trial meets the same starts, from this seed. Defaults to 0. */
  evalSeed?: number;
  /** More callbacks for `learn`. */
  callback?: Callback;
}

export type TrainableModel = Model & {
  learn(timesteps: number, options: LearnOptions): Promise<unknown>;
};

/** Trains a model, reporting its mean reward on the way, and gives the mean reward at the end. */
export async function learnAndScore(
  { report, signal }: Pick<Trial, "report" | "signal">,
  model: TrainableModel,
  timesteps: number,
  options: TrialLearnOptions,
): Promise<number> {
  option.checkOption("trial.learn", "timesteps", timesteps, option.COUNT);
  option.checkOptions("trial.learn", options, {
    evalEnv: option.required(option.ANYTHING),
    nEvaluations: option.COUNT,
    nEvalEpisodes: option.COUNT,
    stepLimit: option.COUNT,
    deterministic: option.BOOLEAN,
    evalSeed: option.WHOLE,
    callback: option.ANYTHING,
  });
  const { evalEnv, nEvaluations = 5, nEvalEpisodes = 10, deterministic, evalSeed = 0 } = options;
  const playing = { nEvalEpisodes, stepLimit: options.stepLimit, deterministic, seed: evalSeed };
  const evalFreq = Math.ceil(timesteps / nEvaluations);
  const end = model.numTimesteps + timesteps;

  // The last evaluation waits for the last update, which comes after the last step.
  class EarlyEvaluations extends EvalCallback {
    override onStep(event: StepEvent): Promise<boolean> | undefined {
      return event.numTimesteps < end ? super.onStep(event) : undefined;
    }
  }
  const evaluations = new EarlyEvaluations(evalEnv, {
    ...playing,
    evalFreq,
    // Trials with other numbers of envs pass each mark at other timesteps, but report the same step.
    callbackAfterEval: ({ numTimesteps, evaluation }) =>
      report(numTimesteps - (numTimesteps % evalFreq), evaluation.meanReward),
  });
  await model.learn(timesteps, { callback: [evaluations, options.callback ?? []].flat(), signal });
  signal.throwIfAborted();
  return (await evaluatePolicy(model, evalEnv, { ...playing, signal })).meanReward;
}
