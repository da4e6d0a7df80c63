import { oneHot, stopGradient } from "../../../policies/ops.js";
import { tf } from "../../../compiler/tf.js";
import { retrace } from "../../math/retrace.js";

/** Keeps ratios and logarithms finite where a probability is 0, as under a mask. */
const EPS = 1e-6;

export const ACER_METRICS = [
  "policyLoss",
  "biasCorrectionLoss",
  "qLoss",
  "entropyLoss",
  "explainedVariance",
] as const;

/** Time-major rows. Probabilities and Q values are `[rows, actions]`. */
export interface AcerBatch {
  /** π and Q, through which the gradient flows. */
  readonly probabilities: tf.Tensor;
  readonly qValues: tf.Tensor;
  /** μ: the probabilities when the actions were chosen. */
  readonly behavior: tf.Tensor;
  /** Those of the average policy. Without them there is no trust region. */
  readonly average?: tf.Tensor;
  readonly actions: tf.Tensor;
  /** `[steps, envs]`: see `retrace`. */
  readonly rewards: tf.Tensor;
  readonly discounts: tf.Tensor;
}

export type AcerCoefs = Readonly<Record<string, tf.Tensor>>;

export interface AcerLosses {
  loss: tf.Tensor;
  metrics: Record<(typeof ACER_METRICS)[number], tf.Tensor>;
}

/** ACER's loss (Wang et al. 2016, arXiv:1611.01224, eq. 9 and algorithm 2). */
export function acerLoss(batch: AcerBatch, coefs: AcerCoefs): AcerLosses {
  const { probabilities, qValues, behavior, average, actions, rewards, discounts } = batch;
  const { correctionTerm, qCoef, entCoef, delta } = coefs;
  const chosen = oneHot(actions, qValues.shape[1]!);
  const taken = (perAction: tf.Tensor): tf.Tensor => perAction.mul(chosen).sum(1);

  const [pi, q] = [probabilities, qValues].map(stopGradient);
  const values = pi.mul(q).sum(1);
  const ratios = pi.div(behavior.add(EPS));
  const targets = retrace({
    rewards,
    discounts,
    qTaken: taken(q).reshape(rewards.shape),
    values: values.reshape(rewards.shape),
    ratios: taken(ratios).reshape(rewards.shape),
  }).flatten();

  const guarded = average ? withinTrustRegion(probabilities, average, delta) : probabilities;
  const logProbs = guarded.add(EPS).log();
  const weights = taken(ratios).minimum(correctionTerm);
  const policyLoss = taken(logProbs)
    .mul(weights.mul(targets.sub(values)))
    .mean()
    .neg();
  // What truncation cut off is made up in expectation under π, with Q standing in for the targets.
  const cutOff = tf
    .sub(1, correctionTerm.div(ratios.add(EPS)))
    .relu()
    .mul(pi);
  const advantages = q.sub(values.expandDims(1));
  const biasCorrectionLoss = logProbs.mul(cutOff.mul(advantages)).sum(1).mean().neg();
  const entropyLoss = guarded.mul(logProbs).sum(1).mean();

  const errors = targets.sub(taken(qValues));
  const qLoss = errors.square().mean().mul(0.5);
  const [unexplained, total] = [errors, targets].map((x) => tf.moments(x).variance);
  const explainedVariance = tf.sub(1, unexplained.div(total.add(EPS)));
  return {
    loss: tf.addN([policyLoss, biasCorrectionLoss, qLoss.mul(qCoef), entropyLoss.mul(entCoef)]),
    metrics: { policyLoss, biasCorrectionLoss, qLoss, entropyLoss, explainedVariance },
  };
}

/**
 * Passes π on, and projects what flows back to it. Each row's direction of ascent g becomes the
 * nearest z with k · z ≤ δ, where k is the gradient of KL(average ‖ π) (eqs. 11 and 12).
 */
function withinTrustRegion(pi: tf.Tensor, average: tf.Tensor, delta: tf.Tensor): tf.Tensor {
  const rows = pi.shape[0];
  const klGradient = average.div(stopGradient(pi).add(EPS)).neg();
  return tf.customGrad((_, save) => {
    (save as tf.GradSaveFunc)([klGradient, delta]);
    return {
      value: pi.clone(),
      gradFunc(gradient: tf.Tensor, [k, bound]: tf.Tensor[]) {
        // The loss is a mean, and is descended.
        const g = gradient.mul(-rows);
        const excess = k.mul(g).sum(1, true).sub(bound).relu();
        return g.sub(k.mul(excess.div(k.square().sum(1, true).add(EPS)))).div(-rows);
      },
    };
  })(pi);
}
