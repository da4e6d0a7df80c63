import { constant, fanInUniform, orthogonal } from "./initializers.js";
import type { Layer } from "./parameters.js";
import { tf } from "./tf.js";

export const ACTIVATIONS = {
  tanh: (x) => tf.tanh(x),
  relu: (x) => tf.relu(x),
  leakyRelu: (x) => tf.leakyRelu(x, 0.01),
  elu: (x) => tf.elu(x),
  gelu: (x) => x.mul(tf.erf(x.mul(Math.SQRT1_2)).add(1)).mul(0.5),
  silu: (x) => x.mul(tf.sigmoid(x)),
  sigmoid: (x) => tf.sigmoid(x),
} satisfies Record<string, (x: tf.Tensor) => tf.Tensor>;

export type ActivationName = keyof typeof ACTIVATIONS;

/**
 * `x · weight + bias`, with a weight of shape `[inputSize, outputSize]`. With a `gain` the weight
 * starts orthogonal and the bias at zero; without one both start as in PyTorch.
 */
export function dense(name: string, inputSize: number, outputSize: number, gain?: number): Layer {
  const weight = `${name}.weight`;
  const bias = `${name}.bias`;
  const uniform = fanInUniform(inputSize);
  return {
    outputSize,
    parameters: [
      {
        name: weight,
        shape: [inputSize, outputSize],
        initialize: gain === undefined ? uniform : orthogonal(gain),
      },
      { name: bias, shape: [outputSize], initialize: gain === undefined ? uniform : constant(0) },
    ],
    apply: (weights, x) => tf.matMul(x, weights[weight]).add(weights[bias]),
  };
}

export interface MlpOptions {
  /** The width of each layer. With none, the input passes through. */
  widths: readonly number[];
  activation: ActivationName;
  /** See `dense`. */
  gain?: number;
}

/** Dense layers, each followed by the activation. They are numbered 0, 2, 4, … as in SB3. */
export function mlp(name: string, inputSize: number, options: MlpOptions): Layer {
  const { widths, activation, gain } = options;
  const layers = widths.map((width, i) =>
    dense(`${name}.${2 * i}`, i === 0 ? inputSize : widths[i - 1], width, gain),
  );
  return {
    outputSize: widths.at(-1) ?? inputSize,
    parameters: layers.flatMap((layer) => layer.parameters),
    apply: (weights, input) =>
      layers.reduce((x, layer) => ACTIVATIONS[activation](layer.apply(weights, x)), input),
  };
}
