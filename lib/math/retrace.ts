import type { tf } from "../../compiler/tf.js";
import { ahead, backwardSums } from "./backward-sums.js";

/** Sequences as `[steps, sequences]` tensors. */
export interface RetraceInput {
  /** Where a sequence or an episode was cut short, it must already include γ V(next observation). */
  readonly rewards: tf.Tensor;
  /** γ, or 0 where nothing follows a step. */
  readonly discounts: tf.Tensor;
  /** Q of the actions taken. */
  readonly qTaken: tf.Tensor;
  /** V: the mean of Q under the policy that is learning. */
  readonly values: tf.Tensor;
  /** π / μ: how much likelier each action is now than when it was taken. */
  readonly ratios: tf.Tensor;
}

/**
 * Retrace targets for Q (Munos et al. 2016, arXiv:1606.02647), with c = min(1, π / μ):
 *   target[t] = r[t] + discount[t] · (V[t+1] + c[t+1] · (target[t+1] − Q[t+1]))
 */
export function retrace({ rewards, discounts, qTaken, values, ratios }: RetraceInput): tf.Tensor {
  const traces = ratios.minimum(1);
  const terms = rewards.add(discounts.mul(ahead(values.sub(traces.mul(qTaken)), 1)));
  return backwardSums(terms, discounts.mul(ahead(traces, 1)));
}
