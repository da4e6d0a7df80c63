import {
  actorCritic,
  actorCriticOptions,
  defineAlgorithm,
  option,
  policyGradientOptions,
  rmsPropOptions,
  rollout,
  rolloutOptions,
  tf,
} from "../toolkit.js";
import type { ActorCriticOutput, GivenOptionsOf, RolloutBatch, Step } from "../toolkit.js";

const NO_OTHER_OPTIMIZER = option.need<{
  useRmsProp: boolean;
  policyKwargs: { optimizer: string | null };
}>(
  "policyKwargs.optimizer left out, which replaces it",
  ({ options: { useRmsProp, policyKwargs } }) =>
    (policyKwargs.optimizer?.startsWith("rmsprop") ?? useRmsProp) === useRmsProp,
);

const options = {
  useRmsProp: option.needs(
    option.boolean({ description: "Whether to use RMSprop rather than Adam.", default: true }),
    NO_OTHER_OPTIMIZER,
  ),
  ...rmsPropOptions,
  ...rolloutOptions,
  ...policyGradientOptions,
  ...actorCriticOptions,
  learningRate: option.withDefault(rolloutOptions.learningRate, 7e-4),
  nSteps: option.withDefault(rolloutOptions.nSteps, 5),
  gaeLambda: option.withDefault(rolloutOptions.gaeLambda, 1),
  normalizeAdvantage: option.withDefault(policyGradientOptions.normalizeAdvantage, false),
};

/** The options of `A2C`. docs/options.md gives their defaults. */
export type A2cOptions = GivenOptionsOf<typeof options>;

type A2cStep = Pick<
  Step<{ entCoef: number; vfCoef: number }, never, RolloutBatch>,
  "batch" | "coefs" | "mean"
>;

/** The advantage actor-critic loss (Mnih et al. 2016, arXiv:1602.01783, section 4). ACKTR and A3C use it too. */
export function a2cLoss(
  { distribution, values }: ActorCriticOutput,
  advantages: tf.Tensor,
  { batch: { actions, returns }, coefs, mean }: A2cStep,
): Record<"loss" | "policyLoss" | "valueLoss" | "entropyLoss", tf.Tensor> {
  const policyLoss = mean(distribution.logProb(actions).mul(advantages)).neg();
  const valueLoss = mean(values.sub(returns).square());
  const entropyLoss = mean(distribution.entropy(actions)).neg();
  const loss = policyLoss.add(valueLoss.mul(coefs.vfCoef)).add(entropyLoss.mul(coefs.entCoef));
  return { loss, policyLoss, valueLoss, entropyLoss };
}

/** Advantage actor-critic: one gradient step on each short rollout. */
export class A2C extends defineAlgorithm({
  name: "A2C",
  options,
  networks: (setup, options) => ({ policy: actorCritic(setup, options) }),
  data: rollout(),
  logInterval: 100,

  update(step) {
    const { input, advantages } = step.batch;
    const used = step.options.normalizeAdvantage ? step.standardize(advantages) : advantages;
    return step.descend("policy", (policy) => a2cLoss(policy(input), used, step));
  },

  optimizer({ policyKwargs, useRmsProp, rmsPropEps }) {
    const optimizer = policyKwargs.optimizer ?? (useRmsProp ? "rmsprop" : "adam");
    return { optimizer, eps: optimizer.startsWith("rmsprop") ? rmsPropEps : 1e-5 };
  },
}) {}
