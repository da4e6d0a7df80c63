import { OptionError } from "../../core/errors.js";
import type { ActorCritic, ActorCriticOutput } from "../../policies/actor-critic.js";
import { clamp } from "../../policies/ops.js";
import { tf } from "../../compiler/tf.js";
import { checkRolloutFits } from "../buffers/rollout-buffer.js";
import { longestSequence } from "../buffers/sequences.js";
import type { Algorithm } from "../model/algorithm.js";
import { BaseModel } from "../model/base-model.js";
import { createOptimizer } from "../optimizers/optimizer-options.js";
import { integer, number, optionSchema, schedule } from "../../core/options/index.js";
import type { Given, Resolved } from "../../core/options/index.js";
import type { Losses, Minibatch } from "../data/rollout/objective.js";
import { onPolicyTrainer } from "../data/rollout/on-policy-trainer.js";
import {
  LIVE_ON_POLICY_OPTIONS,
  createActorCritic,
  onPolicyOptions,
  sequenceOptions,
} from "../networks/actor-critic-options.js";
import { sdeOptions } from "../networks/sde-options.js";

const PPO_OPTIONS = optionSchema("PPO2", {
  batchSize: integer({ description: "Rows in each minibatch.", default: 64, minimum: 1 }),
  nEpochs: integer({ description: "Passes over each rollout.", default: 10, minimum: 1 }),
  clipRange: schedule({
    description: "How far the probability ratio may move from 1 and still earn more.",
    default: 0.2,
    exclusiveMinimum: 0,
  }),
  clipRangeVf: schedule({
    description: "How far a value may move from its old estimate, in units of return.",
    default: null,
    exclusiveMinimum: 0,
  }),
  targetKl: number({
    description: "Ends an update once the policy has moved by 1.5 times this KL divergence.",
    default: null,
    exclusiveMinimum: 0,
  }),
  ...onPolicyOptions,
  ...sequenceOptions,
  ...sdeOptions,
});

/** The options of `PPO2`. docs/options.md gives their defaults. */
export type PpoOptions = Given<typeof PPO_OPTIONS>;
type Options = Resolved<typeof PPO_OPTIONS>;

const COEFFICIENTS = ["clipRange", "clipRangeVf", "targetKl", "entCoef", "vfCoef"] as const;
type Coefs = Record<"clipRange" | "entCoef" | "vfCoef", tf.Tensor> &
  Partial<Record<"clipRangeVf" | "targetKl", tf.Tensor>>;

/** PPO's clipped loss (Schulman et al. 2017, arXiv:1707.06347, eqs. 7 and 9). */
function ppoLoss(output: ActorCriticOutput, batch: Minibatch, coefs: Coefs): Losses {
  const { distribution, values } = output;
  const { actions, oldLogProbs, oldValues, advantages, returns } = batch;
  const { clipRange, clipRangeVf, targetKl, entCoef, vfCoef } = coefs;

  const logRatio = distribution.logProb(actions).sub(oldLogProbs);
  const ratio = logRatio.exp();
  const clipped = clamp(ratio, tf.sub(1, clipRange), tf.add(1, clipRange));
  const policyGradientLoss = tf
    .minimum(ratio.mul(advantages), clipped.mul(advantages))
    .mean()
    .neg();

  const predicted = clipRangeVf
    ? oldValues.add(clamp(values.sub(oldValues), clipRangeVf.neg(), clipRangeVf))
    : values;
  const valueLoss = predicted.sub(returns).square().mean();
  const entropyLoss = distribution.entropy(actions).mean().neg();

  // An estimate of the KL divergence from the old policy that is unbiased and never negative.
  const approxKl = ratio.sub(1).sub(logRatio).mean();
  const clipFraction = tf.cast(ratio.sub(1).abs().greater(clipRange), "float32").mean();
  return {
    loss: policyGradientLoss.add(valueLoss.mul(vfCoef)).add(entropyLoss.mul(entCoef)),
    metrics: { policyGradientLoss, valueLoss, entropyLoss, approxKl, clipFraction },
    skip: targetKl && approxKl.greater(targetKl.mul(1.5)),
  };
}

const ADAM = { optimizer: "adam", eps: 1e-5 } as const;

export const ppo: Algorithm<Options, ActorCritic> = {
  optionSchema: PPO_OPTIONS,
  liveOptions: [...LIVE_ON_POLICY_OPTIONS, ...COEFFICIENTS, "nEpochs"],
  logInterval: 1,
  createPolicy: createActorCritic,
  checkOptions(options, spaces, nEnvs) {
    const { nSteps, batchSize, normalizeAdvantage } = options;
    checkRolloutFits(spaces, nSteps, nEnvs, longestSequence(options));
    if (normalizeAdvantage && Math.min(batchSize, nSteps * nEnvs) === 1) {
      throw new OptionError(
        `PPO2's minibatches would have one row (batchSize ${batchSize}, nSteps ${nSteps}, ${nEnvs} ` +
          `envs), but normalizeAdvantage needs two or more. Make them larger, or turn it off.`,
      );
    }
  },
  defaultOptimizer: () => ADAM,
  createTrainer(setup) {
    const { policyKwargs, normalizeAdvantage, targetKl } = setup.options();
    return onPolicyTrainer(setup, {
      optimizer: createOptimizer(policyKwargs, ADAM),
      normalizeAdvantage,
      coefficients: COEFFICIENTS,
      metrics: ["policyGradientLoss", "valueLoss", "entropyLoss", "approxKl", "clipFraction"],
      stopsEarly: targetKl !== null,
      loss: ppoLoss,
    });
  },
};

/** Proximal policy optimization: several passes over each rollout, with a clipped objective. */
export class PPO2 extends BaseModel<Options, PpoOptions> {
  static override readonly definition = ppo;
}
