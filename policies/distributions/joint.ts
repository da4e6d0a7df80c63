import { tf } from "../../compiler/tf.js";
import type { Distribution } from "./distribution.js";

export interface JointPart {
  readonly distribution: Distribution;
  readonly actionSize: number;
  readonly noiseSize: number;
}

/** Independent distributions, whose actions and noise lie end to end. */
export class Joint implements Distribution {
  readonly #parts: readonly Distribution[];
  readonly #actionSizes: number[];
  readonly #noiseSizes: number[];

  constructor(parts: readonly JointPart[]) {
    this.#parts = parts.map((part) => part.distribution);
    this.#actionSizes = parts.map((part) => part.actionSize);
    this.#noiseSizes = parts.map((part) => part.noiseSize);
  }

  sample(noise: tf.Tensor): tf.Tensor {
    const noises = tf.split(noise, this.#noiseSizes, 1);
    const samples = this.#parts.map((part, i) => part.sample(noises[i]));
    return tf.concat(samples, 1);
  }

  mode(): tf.Tensor {
    const modes = this.#parts.map((part) => part.mode());
    return tf.concat(modes, 1);
  }

  logProb(actions: tf.Tensor): tf.Tensor {
    const split = tf.split(actions, this.#actionSizes, 1);
    return tf.addN(this.#parts.map((part, i) => part.logProb(split[i])));
  }

  entropy(): tf.Tensor {
    return tf.addN(this.#parts.map((part) => part.entropy()));
  }

  kl(other: this): tf.Tensor {
    return tf.addN(this.#parts.map((part, i) => part.kl(other.#parts[i])));
  }

  describe(): Record<string, tf.Tensor> {
    const columns: Record<string, tf.Tensor[]> = {};
    for (const part of this.#parts) {
      for (const [name, tensor] of Object.entries(part.describe())) {
        (columns[name] ??= []).push(tensor);
      }
    }
    return Object.fromEntries(
      Object.entries(columns).map(([name, tensors]) => [name, tf.concat(tensors, 1)]),
    );
  }
}
