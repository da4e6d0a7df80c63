import { constant } from "../initializers.js";
import { dense } from "../layers.js";
import type { Layer, Weights } from "../parameters.js";
import { tf } from "../../compiler/tf.js";

/**
 * Makes dense layers whose weights and biases have learned, factorised Gaussian noise (Fortunato et
 * al. 2018, arXiv:1706.10295, eqs. 9 to 11). They use their mean weights unless given `withNoise`.
 */
export class NoisyLayers {
  /** The normal draws that the layers take in all: one for each of their inputs and outputs. */
  noiseSize = 0;
  readonly #stdInit: number;
  /** No parameter has such a name, so the noise can travel to the layers among the weights. */
  static readonly #KEY = "noise of the layers";

  constructor(stdInit: number) {
    this.#stdInit = stdInit;
  }

  readonly dense = (name: string, inputSize: number, outputSize: number): Layer => {
    const mean = dense(name, inputSize, outputSize);
    const initialize = constant(this.#stdInit / Math.sqrt(inputSize));
    const stds = mean.parameters.map((spec) => ({ ...spec, name: `${spec.name}_std`, initialize }));
    const start = this.noiseSize;
    this.noiseSize += inputSize + outputSize;
    return {
      outputSize,
      parameters: [...mean.parameters, ...stds],
      apply(weights, x) {
        const noise = weights[NoisyLayers.#KEY];
        if (!noise) return mean.apply(weights, x);
        const ofInputs = noise.slice([0, start], [-1, inputSize]);
        const ofOutputs = noise.slice([0, start + inputSize], [-1, outputSize]);
        const [weight, bias] = mean.parameters.map(({ name }) => weights[name]);
        const [weightStd, biasStd] = stds.map(({ name }) => weights[name]);
        const noisyBias = bias.add(biasStd.mul(ofOutputs));
        // Rows that share their noise share their weights, which saves a product.
        if (noise.shape[0] < x.shape[0]) {
          const spread = weightStd.mul(ofInputs.reshape([-1, 1])).mul(ofOutputs);
          return tf.matMul(x, weight.add(spread)).add(noisyBias);
        }
        const spread = tf.matMul(x.mul(ofInputs), weightStd).mul(ofOutputs);
        return tf.matMul(x, weight).add(spread).add(noisyBias);
      },
    };
  };

  /** `draws` are standard normal: `[rows, noiseSize]`, or `[1, noiseSize]` for all rows alike. */
  withNoise(weights: Weights, draws: tf.Tensor): Weights {
    return { ...weights, [NoisyLayers.#KEY]: draws.sign().mul(draws.abs().sqrt()) };
  }
}
