import type { Box } from "../../../core/spaces/index.js";
import type { Weights } from "../../../policies/parameters.js";
import type { Policy, PolicyInput } from "../../../policies/policy.js";
import { tf } from "../../../compiler/tf.js";

/**
 * Behavioural cloning: the cross-entropy of choices, or for a Box the mean squared error in units
 * of half its range. A likelihood would shrink the deviation of continuous actions to an exact
 * expert's, which is 0, and leave later training no way to explore.
 *
 * `losses` and `matches` are `[batch]`. A match is 1 where the likeliest action is the expert's.
 */
export function cloningLoss(
  policy: Policy,
  weights: Weights,
  input: PolicyInput,
  targets: tf.Tensor,
  entCoef: number,
): { losses: tf.Tensor; matches: tf.Tensor; state: tf.Tensor | undefined } {
  if (policy.actionSpace.type === "Box") {
    const { actions, state } = policy.act(weights, input);
    const errors = actions.sub(targets).div(halfRanges(policy.actionSpace as Box));
    const losses = errors.square().mean(1);
    return { losses, matches: tf.zerosLike(losses), state };
  }
  const { distribution, state } = policy.choices!(weights, input);
  const crossEntropy = distribution.logProb(targets).neg();
  return {
    losses: entCoef > 0 ? crossEntropy.sub(distribution.entropy().mul(entCoef)) : crossEntropy,
    matches: tf.cast(distribution.mode().equal(targets), "float32").min(1),
    state,
  };
}

function halfRanges({ low, high }: Box): tf.Tensor {
  const halves = Float32Array.from(low, (least, i) => (high[i] - least) / 2);
  // Envs write "no bound" as the largest float too.
  return tf.tensor1d(halves.map((half) => (half > 0 && half < 1e9 ? half : 1)));
}
