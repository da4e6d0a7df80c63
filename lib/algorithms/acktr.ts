import {
  actorCritic,
  actorCriticOptions,
  defineAlgorithm,
  kfacOptions,
  linear,
  option,
  policyGradientOptions,
  rollout,
  rolloutOptions,
  stopGradient,
  useKfac,
} from "../toolkit.js";
import type { GivenOptionsOf } from "../toolkit.js";
import { a2cLoss } from "./a2c.js";

const options = {
  vfFisherCoef: option.number({
    description: "The weight of the critic in the Fisher matrix. More makes its steps smaller.",
    default: 1,
    minimum: 0,
  }),
  ...option.without(rolloutOptions, "sequenceLength"),
  ...policyGradientOptions,
  ...kfacOptions,
  ...actorCriticOptions,
  learningRate: option.withDefault(rolloutOptions.learningRate, linear(0.25, 0)),
  nSteps: option.withDefault(rolloutOptions.nSteps, 20),
  gaeLambda: option.withDefault(rolloutOptions.gaeLambda, 1),
  entCoef: option.withDefault(policyGradientOptions.entCoef, 0.01),
  vfCoef: option.withDefault(policyGradientOptions.vfCoef, 0.25),
  normalizeAdvantage: option.boolean({
    description: "Whether advantages are standardised. By default, those of Box actions are.",
    default: null,
  }),
  policyKwargs: option.group(
    "The network.",
    option.without(actorCriticOptions.policyKwargs.properties, "optimizer", "optimizerKwargs"),
  ),
  // Those layers are trained with Adam, for which K-FAC's rate is far too high.
  extraLossLearningRate: option.withDefault(rolloutOptions.extraLossLearningRate, 1e-3),
};

/** The options of `ACKTR`. docs/options.md gives their defaults. */
export type AcktrOptions = GivenOptionsOf<typeof options>;

/** A2C with natural gradient steps: K-FAC in a trust region (Wu et al. 2017, arXiv:1708.05144). */
export class ACKTR extends defineAlgorithm({
  name: "ACKTR",
  options,
  networks: (setup, options) => ({ policy: actorCritic(setup, options) }),
  data: rollout(),
  logInterval: 100,

  update: {
    programs(setup) {
      // Actor and critic as one distribution (section 3.1). The rollout's actions are the policy's
      // own draws, and a value is drawn by adding noise to the critic's.
      const measureFisher = useKfac(setup, "policy", ({ batch, options, normal }) => {
        const noise = normal(batch.weights.shape, "fisher");
        return (policy) => {
          const { distribution, values } = policy(batch.input);
          const error = values.sub(stopGradient(values)).sub(noise);
          return distribution.logProb(batch.actions).sub(error.square().mul(options.vfFisherCoef));
        };
      });
      const naturalStep = setup.compile((step) => {
        const { input, advantages } = step.batch;
        const normalizes =
          step.options.normalizeAdvantage ?? step.policy.actionSpace.type === "Box";
        const used = normalizes ? step.standardize(advantages) : advantages;
        return step.descend("policy", (policy) => a2cLoss(policy(input), used, step));
      });
      return { before: measureFisher, step: naturalStep.run };
    },
  },
}) {}
