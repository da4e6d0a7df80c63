import {
  OptionError,
  actorCritic,
  actorCriticOptions,
  clamp,
  defineAlgorithm,
  minibatchOptions,
  option,
  policyGradientOptions,
  rollout,
  rolloutOptions,
  tf,
} from "../toolkit.js";
import type { GivenOptionsOf } from "../toolkit.js";

export const ppoOptions = {
  ...minibatchOptions,
  clipRange: option.schedule({
    description: "How far the probability ratio may move from 1 and still earn more.",
    default: 0.2,
    exclusiveMinimum: 0,
  }),
  clipRangeVf: option.schedule({
    description: "How far a value may move from its old estimate, in units of return.",
    default: null,
    exclusiveMinimum: 0,
  }),
  targetKl: option.number({
    description: "Ends an update once the policy has moved by 1.5 times this KL divergence.",
    default: null,
    exclusiveMinimum: 0,
  }),
  ...rolloutOptions,
  ...policyGradientOptions,
  ...actorCriticOptions,
};

/** The options of `PPO2`. docs/options.md gives their defaults. */
export type PpoOptions = GivenOptionsOf<typeof ppoOptions>;

/**
 * Proximal policy optimization: several passes over each rollout, with a clipped objective
 * (Schulman et al. 2017, arXiv:1707.06347, eqs. 7 and 9).
 */
export class PPO2 extends defineAlgorithm({
  name: "PPO2",
  options: ppoOptions,
  networks: (setup, options) => ({ policy: actorCritic(setup, options) }),
  data: rollout(),
  optimizer: () => ({ optimizer: "adam", eps: 1e-5 }),

  update({ batch, coefs, options, descend, mean, standardize }) {
    const { input, actions, oldLogProbs, oldValues, returns } = batch;
    const { clipRange, clipRangeVf, targetKl, entCoef, vfCoef } = coefs;
    const advantages = options.normalizeAdvantage
      ? standardize(batch.advantages)
      : batch.advantages;

    const losses = descend("policy", (policy) => {
      const { distribution, values } = policy(input);
      const logRatio = distribution.logProb(actions).sub(oldLogProbs);
      const ratio = logRatio.exp();
      const clipped = clamp(ratio, tf.sub(1, clipRange), tf.add(1, clipRange));
      const policyGradientLoss = mean(
        tf.minimum(ratio.mul(advantages), clipped.mul(advantages)),
      ).neg();

      const predicted = clipRangeVf
        ? oldValues.add(clamp(values.sub(oldValues), clipRangeVf.neg(), clipRangeVf))
        : values;
      const valueLoss = mean(predicted.sub(returns).square());
      const entropyLoss = mean(distribution.entropy(actions)).neg();
      const loss = policyGradientLoss.add(valueLoss.mul(vfCoef)).add(entropyLoss.mul(entCoef));

      // An estimate of the KL divergence from the old policy that is unbiased and never negative.
      const approxKl = mean(ratio.sub(1).sub(logRatio));
      const clipFraction = mean(ratio.sub(1).abs().greater(clipRange));
      const skip = targetKl && approxKl.greater(targetKl.mul(1.5));
      return { loss, policyGradientLoss, valueLoss, entropyLoss, approxKl, clipFraction, skip };
    });
    return { ...losses, clipRange, clipRangeVf };
  },

  check({ nSteps, batchSize, normalizeAdvantage }, { nEnvs }) {
    if (!normalizeAdvantage || Math.min(batchSize, nSteps * nEnvs) > 1) return;
    throw new OptionError(
      `PPO2's minibatches would have one row (batchSize ${batchSize}, nSteps ${nSteps}, ${nEnvs} ` +
        `envs), but normalizeAdvantage needs two or more. Make them larger, or turn it off.`,
    );
  },
}) {}
