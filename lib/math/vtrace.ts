import type { tf } from "../../compiler/tf.js";
import { ahead, backwardSums } from "./backward-sums.js";

/** Sequences as `[steps, sequences]` tensors. */
export interface Sequences {
  /** Where an episode was cut short, it must already include γ V(final observation). */
  readonly rewards: tf.Tensor;
  /** γ, or 0 where a step ended its episode. */
  readonly discounts: tf.Tensor;
  /** V before each step, and after it. */
  readonly values: tf.Tensor;
  readonly nextValues: tf.Tensor;
  /** A scalar: 0 gives one-step targets, and 1 n-step ones. */
  readonly lambda: tf.Tensor;
}

export interface Targets {
  /** For the values. */
  readonly targets: tf.Tensor;
  /** What weighs each action's log-probability in the policy gradient. */
  readonly advantages: tf.Tensor;
}

/**
 * V-trace (Espeholt et al. 2018, arXiv:1802.01561, eq. 1, remarks 1 and 2, and section 4.2), where
 * `ratios` is π / μ, ρ = min(ρ̄, π / μ) and c = λ min(c̄, π / μ):
 *   v[t] = V[t] + ρ[t] δ[t] + γ c[t] (v[t+1] − V[t+1])      δ[t] = r[t] + γ V[t+1] − V[t]
 *   A[t] = ρ[t] (r[t] + γ v[t+1] − V[t])
 * `clipRho` is ρ̄ in v, `clipTrace` is c̄, and `clipPgRho` is ρ̄ in A.
 */
export function vtrace(
  sequences: Sequences,
  ratios: tf.Tensor,
  { clipRho, clipTrace, clipPgRho }: Record<"clipRho" | "clipTrace" | "clipPgRho", tf.Tensor>,
): Targets {
  const { discounts, values, lambda } = sequences;
  const deltas = tdErrors(sequences);
  const traces = ratios.minimum(clipTrace).mul(lambda);
  const corrections = backwardSums(deltas.mul(ratios.minimum(clipRho)), discounts.mul(traces));
  return {
    targets: values.add(corrections),
    advantages: deltas.add(discounts.mul(ahead(corrections, 1))).mul(ratios.minimum(clipPgRho)),
  };
}

/**
 * The λ-return, which takes the actions to be the learner's own:
 *   G[t] = r[t] + γ ((1 − λ) V[t+1] + λ G[t+1])      A[t] = G[t] − V[t]
 */
export function tdLambda(sequences: Sequences): Targets {
  const { discounts, values, lambda } = sequences;
  const advantages = backwardSums(tdErrors(sequences), discounts.mul(lambda));
  return { targets: values.add(advantages), advantages };
}

function tdErrors({ rewards, discounts, values, nextValues }: Sequences): tf.Tensor {
  return rewards.add(discounts.mul(nextValues)).sub(values);
}
