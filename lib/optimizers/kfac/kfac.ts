import { tf } from "../../../compiler/tf.js";
import { unpackParameters } from "../../parameters/parameter-slot.js";
import { movingAverage, type Optimizer } from "../optimizer.js";
import { estimateShapes, type FisherLayout } from "./fisher-layout.js";
import type { KfacOptions } from "./kfac-options.js";
import { naturalGradient } from "./natural-gradient.js";

/**
 * Natural gradient descent with momentum, in a trust region (Wu et al. 2017, arXiv:1708.05144,
 * section 3.2). Its state includes an estimate of the Fisher matrix, which `useKfac` keeps up.
 * The first `coldIter` steps, while that has seen little, follow the clipped plain gradient.
 */
export function kfac(layout: FisherLayout, options: KfacOptions): Optimizer {
  const { kfacClip, damping, momentum, coldIter, maxGradNorm } = options;
  const parts = layout.layers.map(
    ({ name, inputs, outputs }) => `${name} ${inputs.count}×${outputs.count}`,
  );
  return {
    // An estimate is of no use under another layout.
    name: `kfac (${[...parts, ...layout.loose.map(({ name }) => name)].join(", ")})`,
    limitsSteps: true,
    stateShapes: (size) => ({
      velocity: [size],
      steps: [],
      basisAge: [],
      ...estimateShapes(layout),
    }),
    update(parameters, gradient, state, learningRate) {
      const gradients = unpackParameters(layout.specs, gradient);
      const solved = { ...gradients, ...naturalGradient(layout, state, gradients, damping) };
      const natural = tf.concat(layout.specs.map(({ name }) => solved[name].flatten()));
      // For a step δ, δᵀ F δ is about twice the KL divergence that it causes.
      const squaredLength = natural.mul(gradient).sum().mul(learningRate.square());
      const trusted = natural.mul(tf.div(kfacClip, squaredLength.maximum(kfacClip)).sqrt());

      const norm = gradient.square().sum().sqrt();
      // Momentum sums cold steps, and averages natural ones, which must stay in the trust region.
      const clipped = gradient.mul(tf.div(maxGradNorm / (1 - momentum), norm.maximum(maxGradNorm)));
      const direction = tf.where(state.steps.less(coldIter), clipped, trusted);
      const carried = tf.where(state.steps.equal(coldIter), 0, state.velocity);
      const velocity = movingAverage(carried, direction, momentum);
      return {
        parameters: parameters.sub(velocity.mul(learningRate)),
        state: { ...state, velocity, steps: state.steps.add(1), basisAge: state.basisAge.add(1) },
      };
    },
  };
}
