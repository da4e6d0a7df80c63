import type { OffPolicyNetwork } from "../../../policies/off-policy/parts.js";
import type { ComputeReward } from "../../buffers/replay/hindsight.js";
import type { Replay } from "../../buffers/replay/replay.js";
import type { TrainerSetup } from "../../training/trainer.js";

/** What an off-policy model has lived through. It outlasts trainers, and a user's loop adds to it. */
export interface Experience {
  readonly replay: Replay;
  timesteps(): number;
  /** Where the schedule of the option `name` stands, from 1 to 0. */
  readonly progressRemaining: (name: string) => number;
  /** The rewards that the envs gave in their latest step, from what VecNormalize made of them. */
  rawRewards(rewards: Float64Array): Float64Array;
  /** For hindsight replay. */
  readonly computeReward: ComputeReward;
}

export interface OffPolicySetup<
  Options,
  Network extends OffPolicyNetwork = OffPolicyNetwork,
> extends TrainerSetup<Options, Network> {
  readonly experience: Experience;
}
