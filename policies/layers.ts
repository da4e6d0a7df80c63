import { sizeOf, type Shape } from "../core/arrays.js";
import { constant, fanInUniform, orthogonal } from "./initializers.js";
import { layerNorm } from "./layer-norm.js";
import type { Layer, Module, ParameterSpec } from "./parameters.js";
import { tapped } from "./taps.js";
import { tf } from "../compiler/tf.js";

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

/** A weight whose last axis is the output, and a bias. See `dense` for `gain`. */
function affineParameters(name: string, shape: Shape, gain?: number): ParameterSpec[] {
  const uniform = fanInUniform(sizeOf(shape.slice(0, -1)));
  const [weight, bias] = gain === undefined ? [uniform, uniform] : [orthogonal(gain), constant(0)];
  return [
    { name: `${name}.weight`, shape, initialize: weight },
    { name: `${name}.bias`, shape: shape.slice(-1), initialize: bias },
  ];
}

/**
 * `x · weight + bias`, with a weight of shape `[inputSize, outputSize]`. With a `gain` the weight
 * starts orthogonal and the bias at zero; without one both start as in PyTorch.
 */
export function dense(name: string, inputSize: number, outputSize: number, gain?: number): Layer {
  const [weight, bias] = affineParameters(name, [inputSize, outputSize], gain);
  return {
    outputSize,
    parameters: [weight, bias],
    apply: (weights, input) =>
      tapped({ name, input }, tf.matMul(input, weights[weight.name]).add(weights[bias.name])),
  };
}

/** `[height, width, channels]` */
export type ImageShape = readonly [number, number, number];

export interface ConvolutionOptions {
  filters: number;
  /** The side of each square filter. */
  size: number;
  stride?: number;
  padding?: "valid" | "same";
  /** See `dense`. */
  gain?: number;
}

/** A module from `[batch, height, width, channels]` to `[batch, ...outputShape]`. */
export interface ImageLayer extends Module {
  readonly outputShape: ImageShape;
}

/** A convolution with a weight of shape `[size, size, channels, filters]`, and a bias. */
export function conv2d(name: string, image: ImageShape, options: ConvolutionOptions): ImageLayer {
  const { filters, size, stride = 1, padding = "valid", gain } = options;
  const [weight, bias] = affineParameters(name, [size, size, image[2], filters], gain);
  const after = (side: number): number =>
    Math.ceil((padding === "same" ? side : side - size + 1) / stride);
  return {
    outputShape: [after(image[0]), after(image[1]), filters],
    parameters: [weight, bias],
    apply(weights, input) {
      const filter = weights[weight.name] as tf.Tensor4D;
      const sums = tf.conv2d(input as tf.Tensor4D, filter, stride, padding);
      return tapped(
        { name, input, window: { size, stride, padding } },
        sums.add(weights[bias.name]),
      );
    },
  };
}

/** Other layers for an MLP to be made of. */
export interface MlpLayers {
  /** Takes the place of `dense`. */
  linear?: typeof dense;
  /** Goes before each dense layer and after the last, as CrossQ's norms do. */
  between?: (name: string, size: number) => Layer;
}

export interface MlpOptions extends MlpLayers {
  /** The width of each layer. With none, the input passes through. */
  widths: readonly number[];
  activation: ActivationName;
  /** Whether each layer is normalised before its activation. */
  layerNorm?: boolean;
  /** See `dense`. */
  gain?: number;
}

/**
 * Dense layers, each followed by the activation. They are numbered 0, 2, 4, … as in SB3, and any
 * norms 1, 3, 5, …. Layers `between` them take 0, 3, 6, …, and the rest move up.
 */
export function mlp(name: string, inputSize: number, options: MlpOptions): Layer {
  const { widths, activation, gain, linear = dense, between } = options;
  const activate: Module = { parameters: [], apply: (_weights, x) => ACTIVATIONS[activation](x) };
  const layers: Module[] = between ? [between(`${name}.0`, inputSize)] : [];
  widths.forEach((width, i) => {
    const at = between ? 3 * i + 1 : 2 * i;
    layers.push(linear(`${name}.${at}`, i === 0 ? inputSize : widths[i - 1], width, gain));
    if (options.layerNorm) layers.push(layerNorm(`${name}.${at + 1}`, width));
    layers.push(activate);
    if (between) layers.push(between(`${name}.${at + 2}`, width));
  });
  return {
    outputSize: widths.at(-1) ?? inputSize,
    parameters: layers.flatMap((layer) => layer.parameters),
    apply: (weights, input) => layers.reduce((x, layer) => layer.apply(weights, x), input),
  };
}
