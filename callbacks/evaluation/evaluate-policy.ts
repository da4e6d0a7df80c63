import { BOOLEAN, COUNT, SIGNAL, WHOLE, checkOptions } from "../../core/options/index.js";
import { EnvError, deviation, mean } from "../../core/index.js";
import type { VecEnv, VecStepResult } from "../../vec-env/vec-env.js";
import { successOf } from "../logging/recent-episodes.js";
import type { PlayingModel } from "../model.js";
import { notEnded } from "./endless-episodes.js";
import { play, withVecEnv, type PlayEnv, type PlayOptions } from "./play.js";
import { EpisodeQuota } from "./episode-quota.js";
import type { Batch } from "../../core/batch.js";

/** Beyond any price file or real episode. Reaching it takes long, so a warning comes first. */
const DEFAULT_STEP_LIMIT = 100_000_000;
const OUTLOOK = "An evaluation plays on for up to 100,000,000 steps, unless stepLimit is set.";
const LONGER_EPISODES =
  "If its episodes really are longer, set stepLimit (on the command line, --eval-step-limit).";

/** The options of `evaluatePolicy`. */
export interface EvaluateOptions extends PlayOptions {
  /** Defaults to 10. */
  nEvalEpisodes?: number;
  /** An episode that has not ended after this many steps is an error. Defaults to 100,000,000. */
  stepLimit?: number;
  /** Calls the envs' `render()` at each step. */
  render?: boolean;
}

/** What `evaluatePolicy` returns. Rewards are the env's own. */
export interface EvaluationResult {
  meanReward: number;
  /** The standard deviation of `episodeRewards`. */
  stdReward: number;
  /** Returns as the env gave them, never normalised, in the order that episodes ended. */
  episodeRewards: number[];
  episodeLengths: number[];
  /** Only for envs whose last info has `isSuccess` or `is_success`. */
  successRate?: number;
}

/** Plays whole episodes and reports their returns. It changes nothing in the model. */
export async function evaluatePolicy(
  model: PlayingModel,
  env: PlayEnv,
  options: EvaluateOptions = {},
): Promise<EvaluationResult> {
  checkOptions("evaluatePolicy", options, {
    nEvalEpisodes: COUNT,
    deterministic: BOOLEAN,
    stepLimit: COUNT,
    render: BOOLEAN,
    seed: WHOLE,
    signal: SIGNAL,
  });
  return withVecEnv(env, (vecEnv) => evaluate(model, vecEnv, options));
}

async function evaluate(
  model: PlayingModel,
  env: VecEnv,
  { nEvalEpisodes = 10, stepLimit, render, ...options }: EvaluateOptions,
): Promise<EvaluationResult> {
  const limit = stepLimit ?? DEFAULT_STEP_LIMIT;
  const quota = new EpisodeQuota(env, nEvalEpisodes);
  const steps = new Float64Array(env.numEnvs);
  const episodeRewards: number[] = [];
  const episodeLengths: number[] = [];
  const successes: number[] = [];

  const count = (result?: VecStepResult, seen?: Batch): boolean => {
    if (seen) quota.admit(seen);
    for (let index = 0; result && index < steps.length; index++) {
      if (quota.tickets[index] < 0) continue;
      const info = result.dones[index] ? result.infos[index] : undefined;
      if (!info?.episode) {
        if (++steps[index] < limit) continue;
        throw new EnvError(`${notEnded(env, index, limit)} ${LONGER_EPISODES}`, {
          envIndex: index,
        });
      }
      steps[index] = 0;
      quota.end(index);
      episodeRewards.push(info.episode.reward);
      episodeLengths.push(info.episode.length);
      const success = successOf(info);
      if (success !== undefined) successes.push(Number(success));
    }
    return episodeRewards.length < nEvalEpisodes;
  };
  const advice = stepLimit === undefined ? OUTLOOK : undefined;
  const goOn = render
    ? (step?: VecStepResult, seen?: Batch) => env.render().then(() => count(step, seen))
    : count;
  if (!(await play(model, env, { ...options, advice }, goOn))) options.signal!.throwIfAborted();

  const meanReward = mean(episodeRewards);
  const stdReward = deviation(episodeRewards);
  const result = { meanReward, stdReward, episodeRewards, episodeLengths };
  return successes.length > 0 ? { ...result, successRate: mean(successes) } : result;
}
