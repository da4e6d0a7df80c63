import type { Weights } from "../../../policies/parameters.js";
import { tf } from "../../../compiler/tf.js";
import type { OptimizerState } from "../optimizer.js";
import { fromBlocks, spectrum, toBlocks } from "./blocks.js";
import { SIDES, isCentered, type FactoredLayer, type FisherLayout } from "./fisher-layout.js";

/**
 * Solves (F + damping · I) x = gradient, for each parameter that the layout covers. With
 * A = Qa Λa Qaᵀ and G = Qg Λg Qgᵀ, a layer's solution is Qa [Qaᵀ ∇ Qg ⊘ (λa λgᵀ + damping)] Qgᵀ
 * (Martens and Grosse 2015, arXiv:1503.05671).
 */
export function naturalGradient(
  { layers, loose }: FisherLayout,
  estimate: OptimizerState,
  gradients: Weights,
  damping: number,
): Weights {
  const solved: Record<string, tf.Tensor> = {};
  for (const layer of layers) {
    const shape = gradients[layer.weight].shape;
    const mean = isCentered(layer)
      ? estimate[`${layer.name}.mean`].div(estimate.mass).reshape([-1, 1])
      : undefined;
    const bias = gradients[layer.bias].reshape([1, -1]);
    const weight = gradients[layer.weight].reshape([-1, layer.outputs.length]);
    const joined = tf.concat([mean ? weight.sub(mean.mul(bias)) : weight, bias]);
    const solution = solveLayer(layer, estimate, joined, damping);
    const [weightStep, biasStep] = tf.split(solution, [layer.inputs.length - 1, 1]);
    solved[layer.weight] = weightStep.reshape(shape);
    solved[layer.bias] = (mean ? biasStep.sub(mean.mul(weightStep).sum(0)) : biasStep).flatten();
  }
  for (const { name } of loose) {
    const diagonal = estimate[`${name}.diagonal`].div(estimate.mass);
    solved[name] = gradients[name].div(diagonal.add(damping));
  }
  return solved;
}

function solveLayer(
  layer: FactoredLayer,
  estimate: OptimizerState,
  gradient: tf.Tensor,
  damping: number,
): tf.Tensor {
  const { inputs, outputs } = layer;
  // The eigenvalues are always those of now, also where the eigenvectors are some updates old.
  const [a, g] = SIDES.map((side) => {
    const basis = estimate[`${layer.name}.${side}.basis`];
    const values = spectrum(estimate[`${layer.name}.${side}.moments`], basis).div(estimate.mass);
    return { basis, values };
  });
  const padded = inputs.count * inputs.size;

  const left = tf.matMul(a.basis, toBlocks(gradient, inputs), true).reshape([padded, -1]);
  const rotated = tf.matMul(g.basis, toBlocks(left.transpose(), outputs), true);
  const curvature = g.values.expandDims(2).mul(a.values.flatten()).add(damping);
  const right = fromBlocks(tf.matMul(g.basis, rotated.div(curvature)), outputs).transpose();
  return fromBlocks(tf.matMul(a.basis, right.reshape([inputs.count, inputs.size, -1])), inputs);
}
