import { tf } from "../../../compiler/tf.js";

/** A symmetric matrix of which only `count` equal blocks along the diagonal are kept. */
export interface Blocks {
  /** The side of the whole matrix. The last block may reach past it, and holds zeros there. */
  readonly length: number;
  readonly count: number;
  readonly size: number;
}

export function splitIntoBlocks(length: number, maxSize: number): Blocks {
  const count = Math.ceil(length / maxSize);
  return { length, count, size: Math.ceil(length / count) };
}

/** `[length, columns]` as `[count, size, columns]`. */
export function toBlocks(matrix: tf.Tensor, { length, count, size }: Blocks): tf.Tensor {
  const missing = count * size - length;
  const padded =
    missing === 0 ? matrix : tf.concat([matrix, tf.zeros([missing, matrix.shape[1]!])]);
  return padded.reshape([count, size, -1]);
}

/** The reverse of `toBlocks`. */
export function fromBlocks(blocked: tf.Tensor, { length, count, size }: Blocks): tf.Tensor {
  return blocked.reshape([count * size, -1]).slice(0, length);
}

/** The diagonal blocks `[count, size, size]` of the mean of x xᵀ over the rows x of `samples`. */
export function secondMoments(samples: tf.Tensor, blocks: Blocks): tf.Tensor {
  const blocked = toBlocks(samples.transpose(), blocks);
  return tf.matMul(blocked, blocked, false, true).div(samples.shape[0]);
}

/** The diagonal `[count, size]` of Qᵀ M Q: M's eigenvalues, if Q's columns are its eigenvectors. */
export function spectrum(moments: tf.Tensor, basis: tf.Tensor): tf.Tensor {
  return tf.matMul(moments, basis).mul(basis).sum(1).relu();
}
