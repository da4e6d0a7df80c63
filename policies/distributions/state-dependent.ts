import { normalNoise, type Noise } from "../../core/acting/noise.js";
import { constant } from "../initializers.js";
import { stopGradient } from "../ops.js";
import type { Module } from "../parameters.js";
import { tf } from "../../compiler/tf.js";
import { DiagGaussian } from "./gaussian.js";

/** Keeps the variance above zero where all features are. */
const EPSILON = 1e-6;

/**
 * Generalized state-dependent exploration (Raffin et al. 2021, arXiv:2005.05719): the action is the
 * mean plus the features times a random matrix, so it is smooth for as long as that is held.
 */
class StateDependentGaussian extends DiagGaussian {
  readonly #features: tf.Tensor;
  readonly #std: tf.Tensor;

  /** `features` is `[batch, k]`, and `std`, that of the matrix's entries, is `[k, n]`. */
  constructor(mean: tf.Tensor, features: tf.Tensor, std: tf.Tensor) {
    super(mean, tf.matMul(features.square(), std.square()).add(EPSILON).log().mul(0.5));
    this.#features = features;
    this.#std = std;
  }

  /** `noise` is standard normal: `[batch, k · n]`, or `[1, k · n]` for one matrix in all rows. */
  override sample(noise: tf.Tensor): tf.Tensor {
    const deviations =
      noise.shape[0] === 1
        ? tf.matMul(this.#features, noise.reshape(this.#std.shape).mul(this.#std))
        : noise
            .reshape([-1, ...this.#std.shape])
            .mul(this.#std)
            .mul(this.#features.expandDims(2))
            .sum(1);
    return this.mode().add(deviations);
  }
}

export interface StateDependentOptions {
  logStdInit: number;
  /** Whether each entry of the matrix has its own deviation, rather than each feature. */
  fullStd: boolean;
  /** Whether a deviation above 1 grows with the logarithm of its parameter, not the exponential. */
  useExpln: boolean;
  /** Whether gradients reach the features through the noise, as in SAC. */
  learnFeatures?: boolean;
}

export interface StateDependentHead extends Module<
  { mean: tf.Tensor; features: tf.Tensor },
  StateDependentGaussian
> {
  readonly noise: Noise;
}

/** Holds gSDE's one parameter, the log standard deviations, under `name`. */
export function stateDependentHead(
  name: string,
  featureSize: number,
  actionSize: number,
  { logStdInit, fullStd, useExpln, learnFeatures = false }: StateDependentOptions,
): StateDependentHead {
  const shape = [featureSize, fullStd ? actionSize : 1];
  return {
    noise: { ...normalNoise(featureSize * actionSize), isHeld: true },
    parameters: [{ name, shape, initialize: constant(logStdInit) }],
    apply(weights, { mean, features }) {
      const std = useExpln ? expln(weights[name]) : weights[name].exp();
      return new StateDependentGaussian(
        mean,
        learnFeatures ? features : stopGradient(features),
        std.mul(tf.ones([1, actionSize])),
      );
    },
  };
}

/** exp(x) up to 0, and 1 + ln(1 + x) above. */
function expln(x: tf.Tensor): tf.Tensor {
  // Not minimum(x, 0) beside maximum(x, 0): at 0, where x often starts, both would pass a gradient.
  const above = x.relu();
  return x.sub(above).exp().add(above.log1p());
}
