import type { ActorCriticOutput } from "../../../policies/actor-critic.js";
import { stopGradient } from "../../../policies/ops.js";
import { tf } from "../../../compiler/tf.js";
import type { Tensors } from "../../../compiler/engine.js";
import { tdLambda, vtrace } from "../../math/vtrace.js";
import type { Losses } from "../../data/rollout/objective.js";
import { weighCopies } from "../copy-weights.js";
import type { BatchSlots } from "./unroll-batch.js";

export const IMPALA_COEFFICIENTS = [
  "gamma",
  "traceLambda",
  "clipRho",
  "clipTrace",
  "clipPgRho",
  "entCoef",
  "vfCoef",
] as const;

export const IMPALA_METRICS = [
  "policyLoss",
  "valueLoss",
  "entropyLoss",
  "approxKl",
  "explainedVariance",
] as const;

/** IMPALA's loss (Espeholt et al. 2018, arXiv:1802.01561, section 4.2), as means over the steps. */
export function impalaLoss(
  { distribution, values: allValues }: ActorCriticOutput,
  batch: Tensors<BatchSlots>,
  coefs: Record<(typeof IMPALA_COEFFICIENTS)[number], tf.Tensor>,
  {
    nSteps,
    targets: kind,
    augment,
  }: { nSteps: number; targets: "vtrace" | "tdLambda"; augment: unknown },
): Losses {
  /** `[steps, sequences]`, from step `first` on. */
  const steps = (rows: tf.Tensor, first = 0): tf.Tensor =>
    rows.reshape([nSteps + 1, -1]).slice(first, nSteps);
  const logProbs = steps(distribution.logProb(batch.actions));
  const values = steps(allValues);
  const logRatios = stopGradient(logProbs).sub(steps(batch.oldLogProbs));
  const estimates = stopGradient(allValues);
  const sequences = {
    rewards: steps(batch.rewards),
    discounts: tf.where(steps(batch.dones).greater(0), 0, coefs.gamma),
    values: steps(estimates),
    nextValues: steps(estimates, 1),
    lambda: coefs.traceLambda,
  };
  const { targets, advantages } =
    kind === "vtrace" ? vtrace(sequences, logRatios.exp(), coefs) : tdLambda(sequences);

  const errors = targets.sub(values);
  const weighted = augment && kind !== "vtrace" ? weighCopies(advantages, logRatios) : advantages;
  const policyLoss = logProbs.mul(weighted).mean().neg();
  const valueLoss = errors.square().mean();
  const entropyLoss = steps(distribution.entropy(batch.actions)).mean().neg();
  const approxKl = logRatios.exp().sub(1).sub(logRatios).mean();
  const explainedVariance = tf.sub(1, variance(errors).div(variance(targets).add(1e-8)));
  return {
    loss: policyLoss.add(valueLoss.mul(coefs.vfCoef)).add(entropyLoss.mul(coefs.entCoef)),
    metrics: { policyLoss, valueLoss, entropyLoss, approxKl, explainedVariance },
  };
}

function variance(x: tf.Tensor): tf.Tensor {
  return tf.moments(x).variance;
}
