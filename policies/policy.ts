import type { Noise } from "../core/acting/noise.js";
import type { Space } from "../core/spaces/index.js";
import type { Distribution } from "./distributions/distribution.js";
import type { ParameterSpec, Weights } from "./parameters.js";
import type { tf } from "../compiler/tf.js";
import type { Networks } from "./networks.js";

export interface Spaces {
  readonly observationSpace: Space;
  readonly actionSpace: Space;
  /** Whether a Gaussian's −1 and 1 are to stand for the bounds of its actions. */
  readonly normActions?: boolean;
  /** Whether the model scales its rewards, so that returns vary by about 1. */
  readonly normReward?: boolean;
}

/**
 * What a recurrent policy needs to read the rows of a batch as sequences. They are time-major:
 * row = step · sequences + sequence. Acting is the case of a single step.
 */
export interface Memory {
  /** `[sequences, stateSize]`, from before the first step. */
  readonly state: tf.Tensor;
  /** `[batch]`, 1 where a row begins an episode. The state is zeroed before it. */
  readonly episodeStarts: tf.Tensor;
}

/** What a policy knows about each row of a batch. */
export interface PolicyInput {
  /** A tensor `[batch, leaf size]` for each leaf of the observation space. */
  readonly observations: readonly tf.Tensor[];
  /** `[batch, mask length]`, 1 where an action is allowed. */
  readonly actionMasks?: tf.Tensor;
  /** Present exactly when the policy has a state. */
  readonly memory?: Memory;
}

export interface Decision {
  /**
   * Floats `[batch, action size]`. Choices are numbered from 0, and continuous actions may exceed
   * their bounds.
   */
  readonly actions: tf.Tensor;
  /** `[sequences, stateSize]`, after the last step, if the policy has a state. */
  readonly state?: tf.Tensor;
}

export interface Choices {
  readonly distribution: Distribution;
  /** See `Decision`. */
  readonly state?: tf.Tensor;
}

/** A sampled action, with what a rollout keeps of it. Both are `[batch]`, and count as 0 if left out. */
export interface Sample extends Decision {
  readonly logProbs?: tf.Tensor;
  readonly values?: tf.Tensor;
}

/** How a network chooses actions: all that `predict`, an export and a collector need. */
export interface Acting {
  readonly noise: Noise;
  /** The floats that it remembers for each env: 0 without a recurrent core. */
  readonly stateSize: number;
  /** Where a critic has a core of its own: the actor's share. Given only that, `act` skips the critic's. */
  readonly actorStateSize?: number;
  /** Samples actions, or without `noise` takes the most likely. */
  readonly act: (weights: Weights, input: PolicyInput, noise?: tf.Tensor) => Decision;
  /** `act` where each weight has a first axis more, with its values for each row. `population()` needs it. */
  readonly actEach?: (weights: Weights, input: PolicyInput) => Decision;
  /** Takes the place of `act` in a rollout. */
  readonly collect?: (weights: Weights, input: PolicyInput, noise: tf.Tensor) => Sample;
  /** What imitation fits, for actions that are not all one Box. */
  readonly choices?: (weights: Weights, input: PolicyInput) => Choices;
}

/** All of a model's networks. */
export interface Policy extends Spaces, Acting {
  /** Every parameter of the model, those of critics and target networks too. */
  readonly parameters: readonly ParameterSpec[];
  readonly networks: Networks;
  /** The one network that `act` reads. */
  readonly actingName: string;
  /** What lies behind the actions, such as probabilities and values. Each tensor has a row per row. */
  describe(weights: Weights, input: PolicyInput): Record<string, tf.Tensor>;
}
