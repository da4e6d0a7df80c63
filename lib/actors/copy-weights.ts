import { stopGradient } from "../../policies/ops.js";
import type { tf } from "../../compiler/tf.js";

/**
 * Weighs advantages by min(1, π / μ). A transformed copy's action is not the policy's own choice,
 * and unweighted, a bad one that it would never take is pushed down without end.
 */
export function weighCopies(advantages: tf.Tensor, logRatios: tf.Tensor): tf.Tensor {
  return advantages.mul(stopGradient(logRatios).minimum(0).exp());
}
