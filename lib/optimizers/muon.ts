import { sizeOf, type Shape } from "../../core/arrays.js";
import { tf } from "../../compiler/tf.js";
import { adam, type AdamOptions } from "./adam.js";
import type { Optimizer } from "./optimizer.js";

/** The polynomial a·s + b·s³ + c·s⁵ that each round applies to the singular values. */
const [A, B, C] = [3.4445, -4.775, 2.0315];
const ROUNDS = 5;
/** The root mean square of a typical step of Adam (Liu et al. 2025, arXiv:2502.16982). */
const ADAM_RMS = 0.2;
/** A smaller matrix is not scaled up in full, so a gradient of zero takes no step. */
const MIN_NORM = 1e-7;
/** Smaller elements, such as a dead unit's, would multiply into denormals, which are very slow. */
const NEGLIGIBLE = 1e-8;

/**
 * Muon (Jordan et al. 2024). A matrix steps along its Nesterov momentum, orthogonalised, and scaled
 * to the size of Adam's steps. All other parameters take AdamW's steps. The momentum is Adam's
 * first moment, so the two share one state.
 */
export function muon(options: AdamOptions): Optimizer {
  const adamw = adam({ ...options, decouplesDecay: true });
  const [momentum] = options.betas;
  return {
    ...adamw,
    name: "muon",
    update(parameters, gradient, state, learningRate, shapes) {
      const stepped = adamw.update(parameters, gradient, state, learningRate, shapes);
      const ahead = stepped.state.mean.mul(momentum).add(gradient.mul(1 - momentum));
      const decayed = parameters.mul(tf.sub(1, learningRate.mul(options.weightDecay)));
      const [adams, momenta, starts] = [stepped.parameters, ahead, decayed].map((flat) =>
        tf.split(flat, shapes.map(sizeOf)),
      );
      const parts = shapes.map((shape, i) => {
        const sides = matrixSides(shape);
        if (Math.min(...sides) < 2) return adams[i];
        const rate = learningRate.mul(ADAM_RMS * Math.sqrt(Math.max(...sides)));
        return starts[i].sub(orthogonalize(momenta[i].reshape(sides)).flatten().mul(rate));
      });
      return { parameters: tf.concat(parts), state: stepped.state };
    },
  };
}

/** Inputs by outputs. The last axis counts the outputs, of a convolution's kernel too. */
function matrixSides(shape: Shape): [number, number] {
  return [sizeOf(shape.slice(0, -1)), shape.at(-1) ?? 1];
}

/** Newton–Schulz iteration: keeps the singular vectors, and brings the singular values near 1. */
function orthogonalize(matrix: tf.Tensor): tf.Tensor {
  const isTall = matrix.shape[0] > matrix.shape[1]!;
  const unit = matrix.div(matrix.square().sum().sqrt().maximum(MIN_NORM));
  let x = tf.where(unit.abs().less(NEGLIGIBLE), 0, unit);
  for (let round = 0; round < ROUNDS; round++) {
    const gram = tf.matMul(x, x, isTall, !isTall); // The smaller of XᵀX and XXᵀ.
    const factor = gram.mul(B).add(tf.matMul(gram, gram).mul(C));
    x = x.mul(A).add(isTall ? tf.matMul(x, factor) : tf.matMul(factor, x));
  }
  return x;
}
