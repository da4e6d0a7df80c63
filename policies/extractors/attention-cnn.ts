import { nameActivation } from "../activations.js";
import { dense, type ImageLayer, type ImageShape } from "../layers.js";
import { tf } from "../../compiler/tf.js";
import { chain, type Encoder } from "./encoder.js";
import { natureCnn } from "./nature-cnn.js";

/**
 * The Nature CNN with soft spatial attention over its last maps. The activation `attention` is
 * `[batch, height, width]`, and each map sums to 1.
 */
export const attentionCnn: Encoder = {
  ...natureCnn,
  build: (name, image, gain) =>
    chain(image, [
      (shape) => natureCnn.build(name, shape, gain),
      (shape) => spatialAttention(`${name}.attention`, shape),
    ]),
};

function spatialAttention(name: string, image: ImageShape): ImageLayer {
  const [height, width, channels] = image;
  const positions = height * width;
  const hidden = dense(`${name}.0`, channels, channels);
  const score = dense(`${name}.2`, channels, 1);
  return {
    outputShape: image,
    parameters: [...hidden.parameters, ...score.parameters],
    apply(weights, x) {
      const keys = hidden.apply(weights, x.reshape([-1, channels])).tanh();
      const shares = tf.softmax(score.apply(weights, keys).reshape([-1, positions]));
      const map = nameActivation("attention", shares.reshape([-1, height, width]));
      // Positions stay apart, so the network knows where it looked. Even attention changes nothing.
      return x.mul(map.mul(positions).expandDims(3));
    },
  };
}
