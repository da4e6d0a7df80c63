import { conv2d, type ImageLayer, type ImageShape } from "../layers.js";
import { tf } from "../../compiler/tf.js";
import { chain, relu, type Encoder } from "./encoder.js";

const STAGE_FILTERS = [16, 32, 32];

/**
 * IMPALA's deep network (Espeholt et al. 2018, arXiv:1802.01561, figure 3). Its convolutions
 * ignore the gain: at √2, each of the six blocks would double the variance.
 */
export const residualCnn: Encoder = {
  smallestSide: 1,
  defaultFeatures: 256,
  build: (name, image) =>
    chain(image, [
      ...STAGE_FILTERS.map(
        (filters, i) => (shape: ImageShape) => stage(`${name}.stages.${i}`, shape, filters),
      ),
      relu,
    ]),
};

function convolution(name: string, filters: number): (image: ImageShape) => ImageLayer {
  return (image) => conv2d(name, image, { filters, size: 3, padding: "same" });
}

function stage(name: string, image: ImageShape, filters: number): ImageLayer {
  return chain(image, [
    convolution(`${name}.conv`, filters),
    halve,
    (shape) => residualBlock(`${name}.blocks.0`, shape),
    (shape) => residualBlock(`${name}.blocks.1`, shape),
  ]);
}

function halve([height, width, channels]: ImageShape): ImageLayer {
  return {
    outputShape: [Math.ceil(height / 2), Math.ceil(width / 2), channels],
    parameters: [],
    apply: (_weights, x) => tf.maxPool(x as tf.Tensor4D, 3, 2, "same"),
  };
}

function residualBlock(name: string, image: ImageShape): ImageLayer {
  const [first, second] = [0, 1].map((i) => convolution(`${name}.conv${i}`, image[2]));
  const change = chain(image, [relu, first, relu, second]);
  return { ...change, apply: (weights, x) => x.add(change.apply(weights, x)) };
}
