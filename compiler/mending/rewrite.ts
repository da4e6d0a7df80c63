import { tf } from "../tf.js";

export type Inputs = Record<string, tf.Tensor>;

/**
 * Computes what a kernel would, or gives nothing where the kernel serves as it is. Each names the
 * inputs and attributes that it expects, which `never` leaves it free to do.
 */
export type Rewrite = (inputs: never, attrs: never) => tf.Tensor | tf.Tensor[] | undefined;

export type Rewrites = Record<string, Rewrite | undefined>;

export function runKernel(kernel: string, inputs: object, attrs: object): tf.Tensor {
  return tf.engine().runKernel(kernel, inputs as never, attrs as never);
}
