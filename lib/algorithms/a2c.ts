import type { ActorCritic, ActorCriticOutput } from "../../policies/actor-critic.js";
import type { tf } from "../../compiler/tf.js";
import { checkRolloutFits } from "../buffers/rollout-buffer.js";
import { longestSequence } from "../buffers/sequences.js";
import type { Algorithm } from "../model/algorithm.js";
import { BaseModel } from "../model/base-model.js";
import {
  MIN_EPS,
  OWN_RMSPROP_EPS,
  createOptimizer,
  type DefaultOptimizer,
} from "../optimizers/optimizer-options.js";
import { boolean, needs, number, optionSchema, withDefault } from "../../core/options/index.js";
import { need } from "../model/option-needs.js";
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

const NO_OTHER_OPTIMIZER = need<{
  useRmsProp: boolean;
  policyKwargs: { optimizer: string | null };
}>(
  "policyKwargs.optimizer left out, which replaces it",
  ({ options: { useRmsProp, policyKwargs } }) =>
    (policyKwargs.optimizer?.startsWith("rmsprop") ?? useRmsProp) === useRmsProp,
);

const A2C_OPTIONS = optionSchema("A2C", {
  useRmsProp: needs(
    boolean({ description: "Whether to use RMSprop rather than Adam.", default: true }),
    NO_OTHER_OPTIMIZER,
  ),
  rmsPropEps: needs(
    number({ description: "RMSprop's epsilon.", default: 1e-5, minimum: MIN_EPS }),
    ...OWN_RMSPROP_EPS,
  ),
  ...onPolicyOptions,
  ...sequenceOptions,
  ...sdeOptions,
  learningRate: withDefault(onPolicyOptions.learningRate, 7e-4),
  nSteps: withDefault(onPolicyOptions.nSteps, 5),
  gaeLambda: withDefault(onPolicyOptions.gaeLambda, 1),
  normalizeAdvantage: withDefault(onPolicyOptions.normalizeAdvantage, false),
});

/** The options of `A2C`. docs/options.md gives their defaults. */
export type A2cOptions = Given<typeof A2C_OPTIONS>;
type Options = Resolved<typeof A2C_OPTIONS>;

/** The advantage actor-critic loss (Mnih et al. 2016, arXiv:1602.01783, section 4). */
function a2cLoss(
  { distribution, values }: ActorCriticOutput,
  { actions, advantages, returns }: Minibatch,
  { entCoef, vfCoef }: Record<"entCoef" | "vfCoef", tf.Tensor>,
): Losses {
  const policyLoss = distribution.logProb(actions).mul(advantages).mean().neg();
  const valueLoss = values.sub(returns).square().mean();
  const entropyLoss = distribution.entropy(actions).mean().neg();
  return {
    loss: policyLoss.add(valueLoss.mul(vfCoef)).add(entropyLoss.mul(entCoef)),
    metrics: { policyLoss, valueLoss, entropyLoss },
  };
}

/** All of A2C's objective but how it is descended. */
export const A2C_OBJECTIVE = {
  coefficients: ["entCoef", "vfCoef"],
  metrics: ["policyLoss", "valueLoss", "entropyLoss"],
  stopsEarly: false,
  loss: a2cLoss,
};

function defaultOptimizer({ policyKwargs, useRmsProp, rmsPropEps }: Options): DefaultOptimizer {
  const optimizer = policyKwargs.optimizer ?? (useRmsProp ? "rmsprop" : "adam");
  return { optimizer, eps: optimizer.startsWith("rmsprop") ? rmsPropEps : 1e-5 };
}

export const a2c: Algorithm<Options, ActorCritic> = {
  optionSchema: A2C_OPTIONS,
  liveOptions: LIVE_ON_POLICY_OPTIONS,
  logInterval: 100,
  createPolicy: createActorCritic,
  checkOptions: (options, spaces, nEnvs) =>
    checkRolloutFits(spaces, options.nSteps, nEnvs, longestSequence(options)),
  defaultOptimizer,
  createTrainer(setup) {
    const { policyKwargs, normalizeAdvantage } = setup.options();
    return onPolicyTrainer(setup, {
      optimizer: createOptimizer(policyKwargs, defaultOptimizer(setup.options())),
      normalizeAdvantage,
      ...A2C_OBJECTIVE,
    });
  },
};

/** Advantage actor-critic: one gradient step on each short rollout. */
export class A2C extends BaseModel<Options, A2cOptions> {
  static override readonly definition = a2c;
}
