import { clamp } from "../ops.js";
import { tf } from "../../compiler/tf.js";
import type { Distribution } from "./distribution.js";

const LOG_SQRT_2PI = 0.5 * Math.log(2 * Math.PI);
/** One less float32's epsilon: the inverse of tanh is infinite at 1. */
const NEARLY_ONE = 1 - 2 ** -23;

/** Independent normal variables. Its noise is standard normal, a value for each. */
export class DiagGaussian implements Distribution {
  readonly #mean: tf.Tensor;
  readonly #logStd: tf.Tensor;

  /** `mean` is `[batch, n]`; `logStd` is the same, or `[n]` for all rows. */
  constructor(mean: tf.Tensor, logStd: tf.Tensor) {
    this.#mean = mean;
    this.#logStd = logStd;
  }

  sample(noise: tf.Tensor): tf.Tensor {
    return this.#mean.add(this.#logStd.exp().mul(noise));
  }

  mode(): tf.Tensor {
    return this.#mean;
  }

  logProb(actions: tf.Tensor): tf.Tensor {
    const deviations = actions.sub(this.#mean).mul(this.#logStd.neg().exp());
    return deviations.square().mul(-0.5).sub(this.#logStd.add(LOG_SQRT_2PI)).sum(1);
  }

  entropy(): tf.Tensor {
    const entropy = this.#logStd.add(0.5 + LOG_SQRT_2PI).sum(-1);
    // Adding zeros broadcasts; the gradient of tf.broadcastTo takes a slice per row.
    return entropy.add(tf.zeros([this.#mean.shape[0]]));
  }

  kl(other: this): tf.Tensor {
    const logRatio = this.#logStd.sub(other.#logStd);
    const shift = this.#mean.sub(other.#mean).mul(other.#logStd.neg().exp());
    return shift.square().add(logRatio.mul(2).expm1()).mul(0.5).sub(logRatio).sum(1);
  }

  describe(): Record<string, tf.Tensor> {
    return { mean: this.#mean, std: this.#logStd.exp().add(tf.zerosLike(this.#mean)) };
  }
}

/**
 * The tanh of a diagonal Gaussian (Haarnoja et al. 2018, arXiv:1801.01290, appendix C). Its
 * entropy has no closed form; the negative log-probability of a sample estimates it.
 */
export class SquashedGaussian implements Omit<Distribution, "entropy" | "kl" | "describe"> {
  readonly #gaussian: DiagGaussian;

  constructor(gaussian: DiagGaussian) {
    this.#gaussian = gaussian;
  }

  sample(noise: tf.Tensor): tf.Tensor {
    return this.#gaussian.sample(noise).tanh();
  }

  /** Exact even where tanh saturates, unlike `logProb(sample(noise))`. */
  sampleWithLogProb(noise: tf.Tensor): { actions: tf.Tensor; logProb: tf.Tensor } {
    const unsquashed = this.#gaussian.sample(noise);
    // 1 − tanh²(u) = 4 σ(2u) σ(−2u), which keeps its digits where tanh is within rounding of ±1.
    const doubled = unsquashed.mul(2);
    const slope = tf.sigmoid(doubled).mul(tf.sigmoid(doubled.neg())).mul(4);
    return { actions: unsquashed.tanh(), logProb: this.#logProb(unsquashed, slope) };
  }

  mode(): tf.Tensor {
    return this.#gaussian.mode().tanh();
  }

  logProb(actions: tf.Tensor): tf.Tensor {
    const inside = clamp(actions, -NEARLY_ONE, NEARLY_ONE);
    const unsquashed = inside.log1p().sub(inside.neg().log1p()).mul(0.5);
    return this.#logProb(unsquashed, tf.sub(1, actions.square()));
  }

  #logProb(unsquashed: tf.Tensor, slope: tf.Tensor): tf.Tensor {
    return this.#gaussian.logProb(unsquashed).sub(slope.add(1e-6).log().sum(1));
  }
}
