import type { Box } from "../../core/spaces/index.js";
import { tf } from "../tf.js";
import type { Distribution } from "./distribution.js";
import { SquashedGaussian } from "./gaussian.js";
import type { DiagGaussian } from "./gaussian.js";

/** A Gaussian squashed into a Box. As in SB3, densities are those of actions from −1 to 1. */
export class BoundedGaussian implements Distribution {
  readonly #gaussian: DiagGaussian;
  readonly #squashed: SquashedGaussian;
  readonly #center: tf.Tensor;
  readonly #radius: tf.Tensor;

  constructor(gaussian: DiagGaussian, { low, high }: Box) {
    this.#gaussian = gaussian;
    this.#squashed = new SquashedGaussian(gaussian);
    this.#center = tf.tensor1d(Float32Array.from(low, (x, i) => (high[i] + x) / 2));
    this.#radius = tf.tensor1d(Float32Array.from(low, (x, i) => (high[i] - x) / 2));
  }

  sample(noise: tf.Tensor): tf.Tensor {
    return this.#squashed.sample(noise).mul(this.#radius).add(this.#center);
  }

  mode(): tf.Tensor {
    return this.#squashed.mode().mul(this.#radius).add(this.#center);
  }

  logProb(actions: tf.Tensor): tf.Tensor {
    return this.#squashed.logProb(actions.sub(this.#center).div(this.#radius));
  }

  /** It has no closed form: `actions` give an estimate, and without them this is the Gaussian's. */
  entropy(actions?: tf.Tensor): tf.Tensor {
    return actions ? this.logProb(actions).neg() : this.#gaussian.entropy();
  }

  describe(): Record<string, tf.Tensor> {
    return this.#gaussian.describe();
  }
}
