import { layerNorm } from "../layer-norm.js";
import { tf } from "../../compiler/tf.js";
import { gateParameters, toGates, type Cell, type CellShape } from "./cell.js";

/** Long short-term memory with a forget gate (Gers et al. 2000). Its state is h, then c. */
export function lstmCell(shape: CellShape): Cell {
  const { weightIh, weightHh, biasIh, biasHh } = gateParameters(shape, 4);
  return {
    parameters: [weightIh, weightHh, biasIh, biasHh],
    stateParts: 2,
    project: (weights, x) =>
      toGates(weights, x, [weightIh, biasIh], weights[biasIh.name].add(weights[biasHh.name])),
    stepper(weights) {
      const update = gating(shape.hiddenSize, (cell) => cell);
      return (projected, [h, c]) => update(toGates(weights, h, [weightHh, biasHh], projected), c);
    },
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
    project: (weights, x) => inputNorm.apply(weights, toGates(weights, x, [weightIh, biasIh])),
    stepper(weights) {
      const update = gating(hiddenSize, (cell) => cellNorm.apply(weights, cell));
      return (projected, [h, c]) => {
        const recurrent = toGates(weights, h, [weightHh, biasHh]);
        return update(projected.add(hiddenNorm.apply(weights, recurrent)), c);
      };
    },
  };
}

/** From the last c, and the sums for input gate, forget gate, candidate and output gate, to h and c. */
function gating(
  hiddenSize: number,
  normalize: (cell: tf.Tensor) => tf.Tensor,
): (sums: tf.Tensor, c: tf.Tensor) => tf.Tensor[] {
  // sigmoid(x) = tanh(x / 2) / 2 + 1 / 2, so one tanh serves all four, in a graph a third smaller.
  const halves = new Float32Array(4 * hiddenSize).fill(0.5);
  const scale = tf.tensor1d(halves.slice().fill(1, 2 * hiddenSize, 3 * hiddenSize));
  const shift = tf.tensor1d(halves.fill(0, 2 * hiddenSize, 3 * hiddenSize));
  return (sums, c) => {
    const gates = sums.mul(scale).tanh().mul(scale).add(shift);
    const [input, forget, candidate, output] = tf.split(gates, 4, 1);
    const cell = forget.mul(c).add(input.mul(candidate));
    return [output.mul(normalize(cell).tanh()), cell];
  };
}
