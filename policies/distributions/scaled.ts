import type { Box, LeafSpace } from "../../core/spaces/index.js";
import { tf } from "../../compiler/tf.js";
import type { Distribution } from "./distribution.js";

/** Envs write "no bound" as a huge number too. */
const WIDEST = { float: 1e15, whole: 2 ** 30 };

/**
 * `distribution` with −1 and 1 moved to the bounds of `box`. Densities stay those from before the
 * move, so that no loss depends on the units. An action without two bounds stays as it is.
 */
export function scaledToBounds(distribution: Distribution, box: Box): Distribution {
  return isRescaled(box) ? new Scaled(distribution, box) : distribution;
}

class Scaled implements Distribution {
  readonly #inner: Distribution;
  readonly #center: tf.Tensor;
  readonly #radius: tf.Tensor;

  constructor(inner: Distribution, box: Box) {
    const { centers, radii } = boundsOf(box);
    this.#inner = inner;
    this.#center = tf.tensor1d(centers);
    this.#radius = tf.tensor1d(radii);
  }

  sample(noise: tf.Tensor): tf.Tensor {
    return this.#scale(this.#inner.sample(noise));
  }

  mode(): tf.Tensor {
    return this.#scale(this.#inner.mode());
  }

  logProb(actions: tf.Tensor): tf.Tensor {
    return this.#inner.logProb(this.#unscale(actions));
  }

  entropy(actions?: tf.Tensor): tf.Tensor {
    return this.#inner.entropy(actions && this.#unscale(actions));
  }

  kl(other: this): tf.Tensor {
    return this.#inner.kl(other.#inner);
  }

  describe(): Record<string, tf.Tensor> {
    const { mean, std } = this.#inner.describe();
    return { mean: this.#scale(mean), std: std.mul(this.#radius) };
  }

  #scale(actions: tf.Tensor): tf.Tensor {
    return actions.mul(this.#radius).add(this.#center);
  }

  #unscale(actions: tf.Tensor): tf.Tensor {
    return actions.sub(this.#center).div(this.#radius);
  }
}

/** Whether `scaledToBounds` changes anything in this space. */
export function isRescaled(space: LeafSpace): boolean {
  if (space.type !== "Box") return false;
  const { centers, radii } = boundsOf(space);
  return centers.some((x) => x !== 0) || radii.some((x) => x !== 1);
}

function boundsOf(box: Box): Record<"centers" | "radii", Float32Array> {
  const centers = new Float32Array(box.size);
  const radii = new Float32Array(box.size).fill(1);
  box.low.forEach((low, i) => {
    const radius = (box.high[i] - low) / 2;
    if (!(radius > 0 && radius < WIDEST[box.isWhole ? "whole" : "float"])) return;
    centers[i] = low + radius;
    radii[i] = radius;
  });
  return { centers, radii };
}
