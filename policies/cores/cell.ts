import { fanInUniform } from "../initializers.js";
import type { ParameterSpec, Weights } from "../parameters.js";
import { tapped } from "../taps.js";
import { tf } from "../../compiler/tf.js";

/** One layer of a recurrent core. */
export interface Cell {
  readonly parameters: readonly ParameterSpec[];
  /** How many vectors of the hidden size make up its state. The first is its output. */
  readonly stateParts: number;
  /** The work that needs no state, for the rows of all steps at once. */
  project(weights: Weights, inputs: tf.Tensor): tf.Tensor;
  stepper(weights: Weights): Step;
}

/** The next state, from one step's rows of `Cell.project`. */
export type Step = (projected: tf.Tensor, state: readonly tf.Tensor[]) => tf.Tensor[];

export interface CellShape {
  /** The core's name, and the cell's place in its stack. */
  readonly name: string;
  readonly layer: number;
  readonly inputSize: number;
  readonly hiddenSize: number;
}

/** The weights and biases from the input (`ih`) and the hidden state (`hh`) to the gates. */
export type GateParameters = Record<"weightIh" | "weightHh" | "biasIh" | "biasHh", ParameterSpec>;

/**
 * They are named and started as in PyTorch, but the weights are `[in, gates · hidden]`, and the
 * second gate, which keeps the state, starts with a bias of 1 more (Jozefowicz et al. 2015). Without
 * that, each step halves the memory, and a cue from ten steps back is often never learned.
 */
export function gateParameters(shape: CellShape, gates: number): GateParameters {
  const { name, layer, inputSize, hiddenSize } = shape;
  const spec = (part: string, ...inputs: number[]): ParameterSpec => ({
    name: `${name}.${part}_l${layer}`,
    shape: [...inputs, gates * hiddenSize],
    initialize: fanInUniform(hiddenSize),
  });
  return {
    weightIh: spec("weight_ih", inputSize),
    weightHh: spec("weight_hh", hiddenSize),
    biasIh: {
      ...spec("bias_ih"),
      initialize(out, shape, random) {
        fanInUniform(hiddenSize)(out, shape, random);
        for (let i = hiddenSize; i < 2 * hiddenSize; i++) out[i] += 1;
      },
    },
    biasHh: spec("bias_hh"),
  };
}

/** `input · weight + offset`, which a tap sees as a dense layer. The offset is the bias by default. */
export function toGates(
  weights: Weights,
  input: tf.Tensor,
  [weight, bias]: readonly [ParameterSpec, ParameterSpec],
  offset = weights[bias.name],
): tf.Tensor {
  return tapped(
    { name: weight.name, parameters: [weight.name, bias.name], input },
    tf.matMul(input, weights[weight.name]).add(offset),
  );
}
