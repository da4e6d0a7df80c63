import { nameActivation } from "../activations.js";
import { split } from "../ops.js";
import type { Module, Weights } from "../parameters.js";
import type { Memory } from "../policy.js";
import { tf } from "../../compiler/tf.js";
import type { Cell, CellShape } from "./cell.js";
import { gruCell } from "./gru.js";
import { layerNormLstmCell, lstmCell } from "./lstm.js";

export const CELLS = {
  lstm: lstmCell,
  lnLstm: layerNormLstmCell,
  gru: gruCell,
} satisfies Record<string, (shape: CellShape) => Cell>;

export type CoreKind = keyof typeof CELLS;

export interface CoreOutput {
  /** `[rows, outputSize]` */
  features: tf.Tensor;
  /** `[sequences, stateSize]`, after the last step. */
  state: tf.Tensor;
}

/** The recurrent part of a network. It reads the rows of a batch as sequences: see `Memory`. */
export interface Core extends Module<{ features: tf.Tensor; memory: Memory }, CoreOutput> {
  readonly outputSize: number;
  /** The state is that of each layer in turn: h, and then c for an LSTM. */
  readonly stateSize: number;
}

export interface CoreOptions {
  kind: CoreKind;
  hiddenSize: number;
  layers: number;
}

/** A stack of cells, each of which reads the outputs of the one before. */
export function recurrentCore(name: string, inputSize: number, options: CoreOptions): Core {
  const { kind, hiddenSize, layers } = options;
  const cells = Array.from({ length: layers }, (_, layer) =>
    CELLS[kind]({ name, layer, inputSize: layer === 0 ? inputSize : hiddenSize, hiddenSize }),
  );
  const { stateParts } = cells[0];
  return {
    outputSize: hiddenSize,
    stateSize: layers * stateParts * hiddenSize,
    parameters: cells.flatMap((cell) => cell.parameters),
    apply(weights, { features, memory }) {
      const sequences = memory.state.shape[0];
      const goesOn = tf.unstack(tf.sub(1, memory.episodeStarts).reshape([-1, sequences, 1]));
      const first = split(memory.state, layers * stateParts, 1);
      const last = cells.flatMap((cell, layer) => {
        const state = first.slice(layer * stateParts, (layer + 1) * stateParts);
        const unrolled = unroll(cell, weights, features, state, goesOn);
        features = nameActivation(`${name}.${layer}`, unrolled.outputs);
        return unrolled.state;
      });
      return { features, state: tf.concat(last, 1) };
    },
  };
}

/** `goesOn` has a column for each step, which is 0 where an episode starts and 1 elsewhere. */
function unroll(
  cell: Cell,
  weights: Weights,
  inputs: tf.Tensor,
  state: readonly tf.Tensor[],
  goesOn: readonly tf.Tensor[],
): { outputs: tf.Tensor; state: readonly tf.Tensor[] } {
  // The gradient of one split is one concat, where that of each slice would be a whole padded copy.
  const projected = split(cell.project(weights, inputs), goesOn.length);
  const step = cell.stepper(weights);
  const outputs = projected.map((rows, time) => {
    const kept = state.map((part) => part.mul(goesOn[time]));
    state = step(rows, kept);
    return state[0];
  });
  return { outputs: tf.concat(outputs), state };
}
