import type { OffPolicyNetwork } from "../../../policies/off-policy/parts.js";
import type { ComputeReward } from "../../buffers/replay/hindsight.js";
import type { Replay } from "../../buffers/replay/replay.js";
import type { TrainerSetup } from "../trainer.js";

/** What an off-policy model has lived through. It outlasts trainers, and a user's loop adds to it. */
export interface Experience {
  readonly replay: Replay;
  timesteps(): number;
  /** Where schedules stand, from 1 to 0. */
  progressRemaining(): number;
  /** The reward that an env gave in its latest step, from what VecNormalize made of it. */
  rawReward(reward: number, envIndex: number): number;
  /** For hindsight replay. */
  readonly computeReward: ComputeReward;
}

export interface OffPolicySetup<
  Options,
  Network extends OffPolicyNetwork = OffPolicyNetwork,
> extends TrainerSetup<Options, Network> {
  readonly experience: Experience;
}
