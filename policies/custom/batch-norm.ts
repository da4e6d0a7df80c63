import type { tf } from "../../compiler/tf.js";
import { isTraining, update } from "../training-mode.js";

/** Each tensor has one value for each channel. */
export interface BatchNormParts {
  scale?: tf.Tensor;
  offset?: tf.Tensor;
  runningMean: tf.Tensor;
  runningVariance: tf.Tensor;
  /** The axis of the channels. */
  axis: number;
  /** The share of the running averages that a gradient step keeps. */
  decay: number;
  epsilon: number;
}

/**
 * Batch normalisation (Ioffe and Szegedy 2015, arXiv:1502.03167). A gradient step uses the batch's
 * own statistics and updates the running ones, which everything else uses.
 */
export function batchNormalize(x: tf.Tensor, parts: BatchNormParts): tf.Tensor {
  const { scale, offset, epsilon } = parts;
  const axis = (parts.axis + x.rank) % x.rank;
  const spread = (values: tf.Tensor): tf.Tensor =>
    values.reshape(x.shape.map((length, i) => (i === axis ? length : 1)));
  const count = x.size / x.shape[axis];
  let { runningMean: mean, runningVariance: variance } = parts;
  // A single value has no spread, as in the last minibatch of an uneven rollout.
  if (isTraining(mean) && count > 1) {
    const others = x.shape.map((_, i) => i).filter((i) => i !== axis);
    mean = x.mean(others);
    variance = x.sub(spread(mean)).square().mean(others);
    const follow = (running: tf.Tensor, value: tf.Tensor): unknown =>
      update(running, (old) => old.mul(parts.decay).add(value.mul(1 - parts.decay)));
    follow(parts.runningMean, mean);
    follow(parts.runningVariance, variance.mul(count / (count - 1)));
  }
  const gain = variance.add(epsilon).rsqrt();
  const scaled = x.sub(spread(mean)).mul(spread(scale ? gain.mul(scale) : gain));
  return offset ? scaled.add(spread(offset)) : scaled;
}
