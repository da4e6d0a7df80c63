import { tf } from "../../compiler/tf.js";

/**
 * The quantile Huber loss (Dabney et al. 2018, arXiv:1710.10044, eqs. 9 and 10).
 *   δ[i, j] = target[j] − quantile[i]      loss = mean |τ[i] − 1{δ < 0}| · huber(δ)
 *
 * `quantiles` is `[rows, N]`, at the levels τ[i] = (i + ½) / N. `targets` is `[rows, M]`, in any
 * order, and takes no gradient. The result is `[rows]`.
 */
export function quantileLoss(quantiles: tf.Tensor, targets: tf.Tensor): tf.Tensor {
  const [rows, n] = quantiles.shape;
  const pairs = n * targets.shape[1]!;
  // Rows go last, since there are more of them than quantiles to fill a processor's vectors with.
  const levels = tf.range(0, n).add(0.5).div(n).reshape([n, 1]);
  const wanted = targets.transpose().reshape([-1, 1, rows]);
  return tf.customGrad((given) => {
    const own = (given as tf.Tensor).transpose();
    // Each sum works out the errors for itself, with opposite signs. Any term that they shared would
    // be stored for all the pairs, which overflows the cache.
    const [under, over] = [wanted.sub(own), own.sub(wanted)];
    const clipped = under.clipByValue(-1, 1);
    const value = clipped
      .mul(tf.where(under.less(0), tf.sub(1, levels), levels))
      .mul(under.sub(clipped.mul(0.5)))
      .sum(0)
      .sum(0)
      .div(pairs);
    const slopes = over.clipByValue(-1, 1).mul(tf.where(over.less(0), levels, tf.sub(1, levels)));
    const slope = tf.keep(slopes.sum(0).div(pairs));
    return { value, gradFunc: (dy: tf.Tensor) => slope.mul(dy).transpose() };
  })(quantiles);
}
