import { sizeOf } from "../../core/index.js";
import { tf } from "../../compiler/tf.js";
import { conv2d, type ImageLayer, type ImageShape } from "../layers.js";
import { chain, relu, type Encoder } from "./encoder.js";

const FILTERS = [32, 32];
/** The channels of each cell that reach the dense layer. */
const KEPT = 4;

/** For the board of a game, where every cell matters: convolutions that keep its size. */
export const boardCnn: Encoder = {
  smallestSide: 1,
  defaultFeatures: 128,
  build: (name, image, gain) =>
    chain(image, [
      withOnes,
      ...FILTERS.flatMap((filters, i) => [
        (shape: ImageShape) =>
          conv2d(`${name}.cnn.${2 * i}`, shape, { filters, size: 3, padding: "same", gain }),
        relu,
      ]),
      (shape) => summary(`${name}.cnn.9`, shape, gain),
    ]),
};

/** A channel of ones tells an empty cell from the padding beyond the edge. */
function withOnes([height, width, channels]: ImageShape): ImageLayer {
  return {
    outputShape: [height, width, channels + 1],
    parameters: [],
    apply: (_weights, x) => tf.concat([x, tf.ones([x.shape[0], height, width, 1])], 3),
  };
}

/** A few numbers for each cell, and each map's largest, by which a pattern counts wherever it lies. */
function summary(name: string, image: ImageShape, gain?: number): ImageLayer {
  const cells = conv2d(name, image, { filters: KEPT, size: 1, gain: gain && 1 });
  const size = sizeOf(cells.outputShape);
  return {
    outputShape: [1, 1, size + image[2]],
    parameters: cells.parameters,
    apply: (weights, x) =>
      tf.concat([cells.apply(weights, x).reshape([-1, size]), x.max([1, 2])], 1),
  };
}
