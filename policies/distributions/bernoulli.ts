import { tf } from "../../compiler/tf.js";
import { FORBIDDEN, type Distribution } from "./distribution.js";

/** Independent switches. Its noise is uniform, a value for each switch. */
export class Bernoulli implements Distribution {
  readonly #logits: tf.Tensor;

  /** `logits` is `[batch, n]`. A `mask` has two flags per switch: may it be 0, and may it be 1. */
  constructor(logits: tf.Tensor, mask?: tf.Tensor) {
    this.#logits = logits;
    if (mask) {
      const [off, on] = tf.unstack(mask.reshape([...logits.shape, 2]), 2);
      const allowed = tf.where(on.greater(0), logits, FORBIDDEN);
      this.#logits = tf.where(off.greater(0), allowed, -FORBIDDEN);
    }
  }

  sample(noise: tf.Tensor): tf.Tensor {
    return tf.cast(noise.less(tf.sigmoid(this.#logits)), "float32");
  }

  mode(): tf.Tensor {
    return tf.cast(this.#logits.greater(0), "float32");
  }

  logProb(actions: tf.Tensor): tf.Tensor {
    const againstAction = this.#logits.mul(tf.sub(1, actions.mul(2)));
    return tf.softplus(againstAction).sum(1).neg();
  }

  entropy(): tf.Tensor {
    const term = (x: tf.Tensor): tf.Tensor => tf.sigmoid(x).mul(tf.softplus(x.neg()));
    return term(this.#logits).add(term(this.#logits.neg())).sum(1);
  }

  kl(other: this): tf.Tensor {
    const term = (x: tf.Tensor, y: tf.Tensor): tf.Tensor =>
      tf.sigmoid(x).mul(tf.softplus(y.neg()).sub(tf.softplus(x.neg())));
    const [own, others] = [this.#logits, other.#logits];
    return term(own, others).add(term(own.neg(), others.neg())).sum(1);
  }

  describe(): Record<string, tf.Tensor> {
    return { probabilities: tf.sigmoid(this.#logits) };
  }
}
