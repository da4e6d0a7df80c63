import type { ActorCriticOutput } from "../../../policies/actor-critic.js";
import type { tf } from "../../../compiler/tf.js";
import type { RolloutSlots } from "../../buffers/rollout-buffer.js";
import type { Tensors } from "../../../compiler/engine.js";
import type { Optimizer } from "../../optimizers/optimizer.js";

/** Some rows of a rollout. */
export type Minibatch = Tensors<RolloutSlots>;

export interface Losses {
  loss: tf.Tensor;
  /** Scalars to log. */
  metrics: Readonly<Record<string, tf.Tensor>>;
  /** A scalar condition that ends the update before this step. */
  skip?: tf.Tensor;
}

/** What an on-policy algorithm minimises, and how. */
export interface Objective {
  readonly optimizer: Optimizer;
  /** Whether the advantages of each minibatch are standardised before `loss` sees them. */
  readonly normalizeAdvantage: boolean;
  /**
   * The options that `loss` receives as scalar tensors, so that they can change between updates.
   * One that is null is left out.
   */
  readonly coefficients: readonly string[];
  /** The names in `Losses.metrics`. */
  readonly metrics: readonly string[];
  /** Whether `loss` gives a `skip` condition. */
  readonly stopsEarly: boolean;
  loss(output: ActorCriticOutput, batch: Minibatch, coefs: never): Losses;
}
