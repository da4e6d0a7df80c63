import { mean } from "../../core/statistics.js";
import type { EpisodeStats, VecInfo } from "../../vec-env/vec-env.js";
import type { Logger } from "./logger.js";

/** Oldest first. A success is 1 or 0, and only episodes that report one are listed. */
export type RecentEpisodesState = { rewards: number[]; lengths: number[]; successes: number[] };

/** Whether an episode's last info reports a success, under either usual name. */
export function successOf(info: VecInfo): boolean | undefined {
  const success = info.isSuccess ?? info.is_success;
  return success === undefined ? undefined : Boolean(success);
}

/** The last episodes of training, whose means are the `rollout/` curves. */
export class RecentEpisodes {
  /** How many episodes are kept. */
  capacity = 100;
  #kept: RecentEpisodesState = { rewards: [], lengths: [], successes: [] };

  add(episode: EpisodeStats, info: VecInfo): void {
    this.#push(this.#kept.rewards, episode.reward);
    this.#push(this.#kept.lengths, episode.length);
    const success = successOf(info);
    if (success !== undefined) this.#push(this.#kept.successes, Number(success));
  }

  get meanReward(): number {
    return mean(this.#kept.rewards);
  }

  recordTo(logger: Logger): void {
    const { rewards, lengths, successes } = this.#kept;
    if (lengths.length > 0) logger.record("rollout/ep_len_mean", mean(lengths));
    if (rewards.length > 0) logger.record("rollout/ep_rew_mean", mean(rewards));
    if (successes.length > 0) logger.record("rollout/success_rate", mean(successes));
  }

  getState(): RecentEpisodesState {
    return structuredClone(this.#kept);
  }

  setState({ rewards, lengths, successes }: RecentEpisodesState): void {
    this.#kept = { rewards: [...rewards], lengths: [...lengths], successes: [...successes] };
  }

  #push(values: number[], value: number): void {
    values.push(value);
    while (values.length > this.capacity) values.shift();
  }
}
