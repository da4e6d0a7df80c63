import { clamp } from "../../../core/arrays.js";
import { ANYTHING, BOOLEAN, checkOption, checkOptions, rule } from "../../../core/options/index.js";
import type { Env } from "../../env.js";
import { RewardWrapper } from "./transform-wrappers.js";

/** The options of `ClipReward`. */
export interface ClipRewardOptions {
  /** Defaults to −1. */
  low?: number;
  /** Defaults to 1. */
  high?: number;
  /** Keeps only each reward's sign, as is usual for Atari. */
  sign?: boolean;
}

/** Limits each reward to a range. Episode statistics keep the env's own rewards. */
export class ClipReward extends RewardWrapper {
  readonly #options: Required<ClipRewardOptions>;

  constructor(env: Env, options: ClipRewardOptions = {}) {
    super(env);
    checkOptions("ClipReward", options, { low: ANYTHING, high: ANYTHING, sign: BOOLEAN });
    const { low = -1, high = 1, sign = false } = options;
    const isBound = (bound: unknown): boolean => typeof bound === "number" && bound >= low;
    checkOption("ClipReward", "low", low, rule("a number", isBound));
    checkOption("ClipReward", "high", high, rule(`a number, ${low} or more`, isBound));
    this.#options = { low, high, sign };
  }

  protected reward(reward: number): number {
    const { low, high, sign } = this.#options;
    return clamp(sign ? Math.sign(reward) : reward, low, high);
  }
}
