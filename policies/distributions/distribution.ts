import type { tf } from "../../compiler/tf.js";

/**
 * A distribution over actions for each row of a batch. Actions are floats `[batch, action size]`,
 * with choices numbered from 0. Log-probabilities, entropies and divergences are `[batch]`.
 */
export interface Distribution {
  /** A draw, as a pure function of `noise`, which the host fills from a seeded generator. */
  sample(noise: tf.Tensor): tf.Tensor;
  /** The most likely action. */
  mode(): tf.Tensor;
  logProb(actions: tf.Tensor): tf.Tensor;
  /** One that has no closed form estimates it from `actions`, which were drawn from it. */
  entropy(actions?: tf.Tensor): tf.Tensor;
  /** KL(this ‖ other), exactly. `other` comes from the same network, with the same masks. */
  kl(other: this): tf.Tensor;
  /** `probabilities`, or `mean` and `std`, each with a row per row. See `Inspection`. */
  describe(): Record<string, tf.Tensor>;
}

/** The logit of a forbidden action. It is finite so that 0 times its log-probability is 0. */
export const FORBIDDEN = -1e30;
