import { conv2d } from "../layers.js";
import { chain, relu, type Encoder } from "./encoder.js";

/** DQN's three convolutions (Mnih et al. 2015, doi:10.1038/nature14236), named as in SB3. */
export const natureCnn: Encoder = {
  smallestSide: 36,
  defaultFeatures: 512,
  build: (name, image, gain) =>
    chain(image, [
      (shape) => conv2d(`${name}.cnn.0`, shape, { filters: 32, size: 8, stride: 4, gain }),
      relu,
      (shape) => conv2d(`${name}.cnn.2`, shape, { filters: 64, size: 4, stride: 2, gain }),
      relu,
      (shape) => conv2d(`${name}.cnn.4`, shape, { filters: 64, size: 3, gain }),
      relu,
    ]),
};
