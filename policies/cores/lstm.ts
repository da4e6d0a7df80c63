import { layerNorm } from "../layer-norm.js";
import { tf } from "../tf.js";
import { gateParameters } from "./cell.js";
import type { Cell, CellShape } from "./cell.js";

/** Long short-term memory with a forget gate (Gers et al. 2000). Its state is h, then c. */
export function lstmCell(shape: CellShape): Cell {
  const { weightIh, weightHh, biasIh, biasHh } = gateParameters(shape, 4);
  return {
    parameters: [weightIh, weightHh, biasIh, biasHh],
    stateParts: 2,
    project: (weights, x) =>
      tf.matMul(x, weights[weightIh.name]).add(weights[biasIh.name].add(weights[biasHh.name])),
    step: (weights, projected, [h, c]) =>
      applyGates(projected.add(tf.matMul(h, weights[weightHh.name])), c, (cell) => cell),
  };
}

/**
 * An LSTM that normalises both projections and the cell (Ba et al. 2016, arXiv:1607.06450, eqs. 20
 * to 22). Each bias is added before its norm, which would otherwise erase the input's magnitude.
 */
export function layerNormLstmCell(shape: CellShape): Cell {
  const { name, layer, hiddenSize } = shape;
  const { weightIh, weightHh, biasIh, biasHh } = gateParameters(shape, 4);
  const inputNorm = layerNorm(`${name}.norm_ih_l${layer}`, 4 * hiddenSize);
  const hiddenNorm = layerNorm(`${name}.norm_hh_l${layer}`, 4 * hiddenSize);
  const cellNorm = layerNorm(`${name}.norm_c_l${layer}`, hiddenSize);
  const norms = [inputNorm, hiddenNorm, cellNorm].flatMap((norm) => norm.parameters);
  return {
    parameters: [weightIh, weightHh, biasIh, biasHh, ...norms],
    stateParts: 2,
    project: (weights, x) =>
      inputNorm.apply(weights, tf.matMul(x, weights[weightIh.name]).add(weights[biasIh.name])),
    step(weights, projected, [h, c]) {
      const recurrent = tf.matMul(h, weights[weightHh.name]).add(weights[biasHh.name]);
      const gates = projected.add(hiddenNorm.apply(weights, recurrent));
      return applyGates(gates, c, (cell) => cellNorm.apply(weights, cell));
    },
  };
}

function applyGates(
  gates: tf.Tensor,
  c: tf.Tensor,
  normalize: (cell: tf.Tensor) => tf.Tensor,
): tf.Tensor[] {
  const [input, forget, candidate, output] = tf.split(gates, 4, 1);
  const cell = forget.sigmoid().mul(c).add(input.sigmoid().mul(candidate.tanh()));
  return [output.sigmoid().mul(normalize(cell).tanh()), cell];
}
