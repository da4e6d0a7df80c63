import { tf } from "../../compiler/tf.js";

/** Solves x[t] = terms[t] + links[t] · x[t+1], with x = 0 past the end. All are `[steps, sequences]`. */
export function backwardSums(terms: tf.Tensor, links: tf.Tensor): tf.Tensor {
  // With x[t] = terms[t] + links[t] · x[t + span], substituting the equation into itself doubles the
  // span. So a program needs log₂(steps) rounds, where a loop would unroll every step.
  for (let span = 1; span < terms.shape[0]; span *= 2) {
    terms = terms.add(links.mul(ahead(terms, span)));
    links = links.mul(ahead(links, span));
  }
  return terms;
}

/** Row t is row t + `steps` of `x`, or zeros past its end. */
export function ahead(x: tf.Tensor, steps: number): tf.Tensor {
  return tf.concat([x, tf.zeros([steps, x.shape[1]!])]).slice(steps);
}
