import { tf } from "../../compiler/tf.js";
import { gateParameters, toGates, type Cell, type CellShape } from "./cell.js";

/**
 * A gated recurrent unit (Cho et al. 2014, arXiv:1406.1078). As in PyTorch, the reset gate comes
 * after the hidden state's product, so that a step takes only one.
 */
export function gruCell(shape: CellShape): Cell {
  const { weightIh, weightHh, biasIh, biasHh } = gateParameters(shape, 3);
  return {
    parameters: [weightIh, weightHh, biasIh, biasHh],
    stateParts: 1,
    project: (weights, x) => toGates(weights, x, [weightIh, biasIh]),
    stepper:
      (weights) =>
      (projected, [h]) => {
        const recurrent = toGates(weights, h, [weightHh, biasHh]);
        const [xReset, xUpdate, xNew] = tf.split(projected, 3, 1);
        const [hReset, hUpdate, hNew] = tf.split(recurrent, 3, 1);
        const reset = xReset.add(hReset).sigmoid();
        const update = xUpdate.add(hUpdate).sigmoid();
        const candidate = xNew.add(reset.mul(hNew)).tanh();
        return [candidate.add(update.mul(h.sub(candidate)))];
      },
  };
}
