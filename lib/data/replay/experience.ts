import type { ComputeReward } from "../../buffers/replay/hindsight.js";
import type { Replay } from "../../buffers/replay/replay.js";
import type { FeedSetup } from "../data-source.js";
import type { HeadStart } from "./head-start.js";

/** What an off-policy model has lived through. It outlasts trainers, and a user's loop adds to it. */
export interface Experience {
  readonly replay: Replay;
  readonly headStart: HeadStart;
  /** The rewards that the envs gave in their latest step, from what VecNormalize made of them. */
  rawRewards(rewards: Float64Array): Float64Array;
  /** For hindsight replay. */
  readonly computeReward: ComputeReward;
}

export interface OffPolicySetup<Options> extends FeedSetup<Options> {
  readonly experience: Experience;
}
