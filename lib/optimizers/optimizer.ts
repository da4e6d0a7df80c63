import type { Shape } from "../../core/arrays.js";
import { tf } from "../../compiler/tf.js";

export type OptimizerState = Readonly<Record<string, tf.Tensor>>;

/** An update rule, as a pure function of flat tensors. */
export interface Optimizer {
  /** Saved with the state, which is restored only to the same rule. */
  readonly name: string;
  /** Whether it limits its steps itself, and so takes the gradient unclipped. */
  readonly limitsSteps?: boolean;
  /** The shape of each part of the state, for `size` parameters. All start as zeros. */
  stateShapes(size: number): Record<string, Shape>;
  /** `shapes` are those of the parameters that the flat tensors hold, in order. */
  update(
    parameters: tf.Tensor,
    gradient: tf.Tensor,
    state: OptimizerState,
    learningRate: tf.Tensor,
    shapes: readonly Shape[],
  ): { parameters: tf.Tensor; state: OptimizerState };
}

/** Far below any epsilon, and far enough above the denormals that products stay clear of them. */
const NEGLIGIBLE = 1e-30;

/** A moving average that ends at zero rather than among the denormals, which are very slow. */
export function movingAverage(average: tf.Tensor, value: tf.Tensor, decay: number): tf.Tensor {
  return withMomentum(average, value.mul(1 - decay), decay);
}

/** A decaying sum, which ends at zero in the same way. */
export function withMomentum(velocity: tf.Tensor, value: tf.Tensor, momentum: number): tf.Tensor {
  const next = velocity.mul(momentum).add(value);
  return tf.where(next.abs().less(NEGLIGIBLE), 0, next);
}

/** The gradient with that of an L2 penalty added. */
export function withWeightDecay(
  gradient: tf.Tensor,
  parameters: tf.Tensor,
  weightDecay: number,
): tf.Tensor {
  return weightDecay === 0 ? gradient : gradient.add(parameters.mul(weightDecay));
}
