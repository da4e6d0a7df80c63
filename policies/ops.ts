import { tf } from "../compiler/tf.js";

/** The value of `x`, through which no gradient flows. */
export function stopGradient(x: tf.Tensor): tf.Tensor {
  // With no inputs declared, the backward pass never visits what `x` was computed from.
  return tf.customGrad(() => ({ value: x.clone(), gradFunc: () => [] }))();
}

/** `[rows, depth]` floats with a 1 at each index. Unlike `tf.oneHot` it takes a depth of 1. */
export function oneHot(indices: tf.Tensor, depth: number, first = 0): tf.Tensor {
  const choices = tf.tensor2d(
    Float32Array.from({ length: depth }, (_, i) => first + i),
    [1, depth],
  );
  return tf.cast(tf.equal(tf.cast(indices, "float32").reshape([-1, 1]), choices), "float32");
}

/** The log-probabilities of logits `[rows, choices]`. */
export function logSoftmax(logits: tf.Tensor): tf.Tensor {
  const shifted = logits.sub(stopGradient(logits.max(1, true)));
  return shifted.sub(shifted.exp().sum(1, true).log());
}

/** Limits `x` to a range. Unlike `tf.clipByValue`, its bounds may be tensors. */
export function clamp(x: tf.Tensor, low: tf.Tensor | number, high: tf.Tensor | number): tf.Tensor {
  return x.maximum(low).minimum(high);
}

/** Cuts `x` along an axis. Unlike that of `tf.split`, its gradient works for a single piece too. */
export function split(x: tf.Tensor, pieces: number | number[], axis = 0): tf.Tensor[] {
  const count = typeof pieces === "number" ? pieces : pieces.length;
  return count === 1 ? [x] : tf.split(x, pieces, axis);
}
