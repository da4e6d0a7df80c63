import type { Box } from "../../core/spaces/index.js";
import { tf } from "../../compiler/tf.js";
import type { Distribution } from "./distribution.js";
import { SquashedGaussian, type DiagGaussian } from "./gaussian.js";

/** A Gaussian squashed into a Box. As in SB3, densities are those of actions from −1 to 1. */
export class BoundedGaussian implements Distribution {
  readonly #gaussian: DiagGaussian;
  readonly #squashed: SquashedGaussian;
  readonly #box: Box;

  constructor(gaussian: DiagGaussian, box: Box) {
    this.#gaussian = gaussian;
    this.#squashed = new SquashedGaussian(gaussian);
    this.#box = box;
  }

  sample(noise: tf.Tensor): tf.Tensor {
    return toBounds(this.#squashed.sample(noise), this.#box);
  }

  mode(): tf.Tensor {
    return toBounds(this.#squashed.mode(), this.#box);
  }

  logProb(actions: tf.Tensor): tf.Tensor {
    return this.#squashed.logProb(actions.sub(centerOf(this.#box)).div(radiusOf(this.#box)));
  }

  /** It has no closed form: `actions` give an estimate, and without them this is the Gaussian's. */
  entropy(actions?: tf.Tensor): tf.Tensor {
    return actions ? this.logProb(actions).neg() : this.#gaussian.entropy();
  }

  /** Squashing both leaves it as it was. */
  kl(other: this): tf.Tensor {
    return this.#gaussian.kl(other.#gaussian);
  }

  describe(): Record<string, tf.Tensor> {
    return this.#gaussian.describe();
  }
}

/** From −1 and 1 to the bounds of `box`. */
export function toBounds(actions: tf.Tensor, box: Box): tf.Tensor {
  return actions.mul(radiusOf(box)).add(centerOf(box));
}

function centerOf({ low, high }: Box): tf.Tensor {
  return tf.tensor1d(Float32Array.from(low, (x, i) => (high[i] + x) / 2));
}

function radiusOf({ low, high }: Box): tf.Tensor {
  return tf.tensor1d(Float32Array.from(low, (x, i) => (high[i] - x) / 2));
}
