import { equalRuns } from "../extractors/extractor.js";
import { logSoftmax, oneHot } from "../ops.js";
import { tf } from "../../compiler/tf.js";
import { FORBIDDEN, type Distribution } from "./distribution.js";
import { Joint } from "./joint.js";

/** One or more independent choices among `n`. Its noise is uniform, a value for each logit. */
export class Categorical implements Distribution {
  readonly #rows: number;
  /** `[batch · choices, n]` */
  readonly #logits: tf.Tensor;
  #cachedLogProbs: tf.Tensor | undefined;

  /** `logits` is `[batch, choices · n]`. */
  constructor(logits: tf.Tensor, n: number) {
    this.#rows = logits.shape[0];
    this.#logits = logits.reshape([-1, n]);
  }

  /** The Gumbel-max trick, on log-probabilities, since huge logits would swallow the noise. */
  sample(noise: tf.Tensor): tf.Tensor {
    return this.#best(this.#logProbs.sub(noise.reshape(this.#logits.shape).log().neg().log()));
  }

  mode(): tf.Tensor {
    return this.#best(this.#logits);
  }

  logProb(actions: tf.Tensor): tf.Tensor {
    return this.#sumRows(oneHot(actions, this.#logits.shape[1]!).mul(this.#logProbs));
  }

  entropy(): tf.Tensor {
    return this.#sumRows(this.#logProbs.exp().mul(this.#logProbs)).neg();
  }

  kl(other: this): tf.Tensor {
    return this.#sumRows(this.#logProbs.exp().mul(this.#logProbs.sub(other.#logProbs)));
  }

  describe(): Record<string, tf.Tensor> {
    return { probabilities: this.#logProbs.exp().reshape([this.#rows, -1]) };
  }

  get #logProbs(): tf.Tensor {
    return (this.#cachedLogProbs ??= logSoftmax(this.#logits));
  }

  #best(scores: tf.Tensor): tf.Tensor {
    return tf.cast(scores.argMax(1), "float32").reshape([this.#rows, -1]);
  }

  #sumRows(terms: tf.Tensor): tf.Tensor {
    return terms.reshape([this.#rows, -1]).sum(1);
  }
}

/** A choice among `nvec[i]` for each `i`. `logits` and `mask` hold the choices end to end. */
export function categorical(
  logits: tf.Tensor,
  nvec: readonly number[],
  mask?: tf.Tensor,
): Distribution {
  const masked = allowedOnly(logits, mask);
  const runs = equalRuns(nvec);
  if (runs.length === 1) return new Categorical(masked, nvec[0]);
  const widths = runs.map(({ n, count }) => n * count);
  return new Joint(
    tf.split(masked, widths, 1).map((part, i) => ({
      distribution: new Categorical(part, runs[i].n),
      actionSize: runs[i].count,
      noiseSize: widths[i],
    })),
  );
}

/** Scores under which a forbidden action never comes first. */
export function allowedOnly(scores: tf.Tensor, masks: tf.Tensor | undefined): tf.Tensor {
  return masks ? tf.where(masks.greater(0), scores, FORBIDDEN) : scores;
}
