// A batch's rows have weights whose mean is 1, or for priorities at most 1. A row of weight 0 is left out.
import { OptionError, inspect } from "../../core/index.js";
import { tf } from "../../compiler/tf.js";

const TINY = 1e-30;

/** Tensors of ones, by which nothing needs to be multiplied. */
const EQUAL = new WeakSet<tf.Tensor>();

/** The weights of a batch in which every row counts alike. They cost nothing. */
export function equalWeights(rows: number): tf.Tensor {
  const ones = tf.ones([rows]);
  EQUAL.add(ones);
  return ones;
}

/** Scales weights to a mean of 1, so that rows which are left out do not dilute the others. */
export function withMeanOne(weights: tf.Tensor): tf.Tensor {
  return weights.mul(tf.div(weights.size, weights.sum().maximum(TINY)));
}

export function weightedMean(rows: tf.Tensor, weights: tf.Tensor): tf.Tensor {
  if (!(rows instanceof tf.Tensor) || rows.shape[0] !== weights.size) {
    const given = rows instanceof tf.Tensor ? `the shape ${inspect(rows.shape)}` : inspect(rows);
    throw new OptionError(
      `mean() was given ${given}, but needs a tensor with a row for each of the batch's ${weights.size}.`,
    );
  }
  if (EQUAL.has(weights)) return tf.cast(rows, "float32").mean();
  const perRow = weights.reshape(rows.shape.map((length, axis) => (axis === 0 ? length : 1)));
  return tf.cast(rows, "float32").mul(perRow).mean();
}

/** With the sample variance, which for weights of 0 and 1 is that of the rows that count. */
export function standardize(rows: tf.Tensor, weights: tf.Tensor): tf.Tensor {
  if (rows.size === 1) return rows;
  const centered = rows.sub(weightedMean(rows, weights));
  const [squares, freedom] = EQUAL.has(weights)
    ? [centered.square(), rows.size - 1]
    : [
        centered.square().mul(weights),
        tf.sub(rows.size, weights.square().sum().div(rows.size)).maximum(TINY),
      ];
  const variance = squares.sum().div(freedom);
  return centered.div(variance.sqrt().add(1e-8));
}
