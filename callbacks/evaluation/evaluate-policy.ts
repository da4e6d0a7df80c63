import type { VecEnv, VecStepResult } from "../../vec-env/vec-env.js";
import { BOOLEAN, COUNT, SIGNAL, WHOLE, checkOptions } from "../check-options.js";
import { mean, successOf } from "../logging/recent-episodes.js";
import type { Model } from "../model.js";
import { play, withVecEnv } from "./play.js";
import type { PlayEnv, PlayOptions } from "./play.js";

export interface EvaluateOptions extends PlayOptions {
  /** Defaults to 10. */
  nEvalEpisodes?: number;
  /** Calls the envs' `render()` at each step. */
  render?: boolean;
}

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
  model: Model,
  env: PlayEnv,
  options: EvaluateOptions = {},
): Promise<EvaluationResult> {
  checkOptions("evaluatePolicy", options, {
    nEvalEpisodes: COUNT,
    deterministic: BOOLEAN,
    render: BOOLEAN,
    seed: WHOLE,
    signal: SIGNAL,
  });
  return withVecEnv(env, (vecEnv) => evaluate(model, vecEnv, options));
}

/** How many episodes each env owes. Taking the first ones to end would favour short ones. */
export function episodeShares(episodes: number, nEnvs: number): number[] {
  return Array.from({ length: nEnvs }, (_, index) => Math.ceil((episodes - index) / nEnvs));
}

async function evaluate(
  model: Model,
  env: VecEnv,
  { nEvalEpisodes = 10, render, ...options }: EvaluateOptions,
): Promise<EvaluationResult> {
  const owed = episodeShares(nEvalEpisodes, env.numEnvs);
  const episodeRewards: number[] = [];
  const episodeLengths: number[] = [];
  const successes: number[] = [];

  const count = (result?: VecStepResult): boolean => {
    for (let index = 0; result && index < owed.length; index++) {
      if (!result.dones[index] || owed[index] <= 0) continue;
      const info = result.infos[index];
      if (!info.episode) continue;
      owed[index]--;
      episodeRewards.push(info.episode.reward);
      episodeLengths.push(info.episode.length);
      const success = successOf(info);
      if (success !== undefined) successes.push(Number(success));
    }
    return episodeRewards.length < nEvalEpisodes;
  };
  await play(model, env, options, render ? (step) => env.render().then(() => count(step)) : count);

  const meanReward = mean(episodeRewards);
  const stdReward = Math.sqrt(mean(episodeRewards.map((reward) => (reward - meanReward) ** 2)));
  const result = { meanReward, stdReward, episodeRewards, episodeLengths };
  return successes.length > 0 ? { ...result, successRate: mean(successes) } : result;
}
