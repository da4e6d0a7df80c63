import { OptionError } from "../../core/errors.js";
import { inspect } from "../../core/inspect.js";
import { lowest } from "../../policies/off-policy/critics.js";
import { valuesAt } from "../../policies/off-policy/q-network.js";
import { SoftPolicy } from "../../policies/off-policy/soft-policy.js";
import type { Weights } from "../../policies/parameters.js";
import type { PolicyInput } from "../../policies/policy.js";
import { tf } from "../../compiler/tf.js";
import type { Schedule } from "../../core/schedules.js";
import { modelOptions } from "../model/model-options.js";
import {
  boolean,
  custom,
  group,
  integer,
  needs,
  number,
  optionSchema,
  schedule,
} from "../../core/options/index.js";
import { aboveZero, need } from "../model/option-needs.js";
import type { Given, Resolved } from "../../core/options/index.js";
import { criticLoss } from "../data/replay/objective.js";
import type { Step, Transitions } from "../data/replay/objective.js";
import { offPolicyAlgorithm } from "../data/replay/off-policy-algorithm.js";
import { OffPolicyModel } from "../data/replay/off-policy-model.js";
import { actorCriticKwargs, actorCriticOptions } from "../data/replay/options.js";
import { GSDE, sdeNetworkOptions, sdeOptions } from "../networks/sde-options.js";

const LEARNED_ENT_COEF = need(
  'entCoef: "auto"',
  ({ options }) => typeof options.entCoef === "string",
);

const FIRST_VALUE_IS_OPEN = need(
  'a new model for "auto_<number>"; later, set the parameter log_ent_coef',
  ({ options, isNew }) =>
    isNew || !(typeof options.entCoef === "string" && options.entCoef !== "auto"),
);

const SAC_OPTIONS = optionSchema("SAC", {
  entCoef: needs(
    custom<Schedule | "auto" | `auto_${number}`>({
      description:
        'The weight of the entropy bonus. "auto" learns it, from 1; "auto_0.1" from 0.1.',
      default: "auto",
      anyOf: [
        { type: "string", title: '"auto", "auto_<number>"', pattern: "^auto(_.+)?$" },
        ...schedule({ description: "", default: 0 }).anyOf!,
      ],
      orFunction: true,
    }),
    FIRST_VALUE_IS_OPEN,
  ),
  targetEntropy: needs(
    custom<number | "auto">({
      description:
        'What a learned entCoef steers to. "auto" is minus the size of an action or, for Discrete ones, half the highest entropy.',
      default: "auto",
      anyOf: [{ enum: ["auto"] }, { type: "number" }],
    }),
    LEARNED_ENT_COEF,
  ),
  targetUpdateInterval: integer({
    description:
      "Timesteps between updates of the target critics. With 1, after each gradient step.",
    default: 1,
    minimum: 1,
  }),
  ...sdeOptions,
  useSdeAtWarmup: needs(
    boolean({
      description: "Whether gSDE, and not uniform actions, explores until learningStarts.",
      default: false,
    }),
    GSDE,
    aboveZero("learningStarts"),
  ),
  ...actorCriticOptions,
  policyKwargs: group("The networks and their optimizer.", {
    logStdInit: needs(
      number({
        description: "The first log standard deviation of gSDE's noise.",
        default: -3,
        minimum: -20,
        maximum: 20,
      }),
      GSDE,
    ),
    ...sdeNetworkOptions,
    clipMean: needs(
      number({
        description: "The largest size of a mean before tanh. 0 sets no limit.",
        default: 2,
        minimum: 0,
      }),
      GSDE,
    ),
    ...actorCriticKwargs,
  }),
  ...modelOptions,
});

/** The options of `SAC`. docs/options.md gives their defaults. */
export type SacOptions = Given<typeof SAC_OPTIONS>;
type Options = Resolved<typeof SAC_OPTIONS>;
type SacStep = Step<"actor" | "critic" | "entropy", Transitions>;

/** A share of the uniform policy's entropy. Near 1, the weight grows until the policy is uniform. */
const DISCRETE_TARGET_SHARE = 0.5;

/**
 * Under the actor's distribution, the expected lowest Q and the expected log-probability. Continuous
 * actions take one sample for it, and discrete ones the sum (Christodoulou 2019, arXiv:1910.07207).
 */
function expectations(
  policy: SoftPolicy,
  { actor, critic }: Record<"actor" | "critic", Weights>,
  input: PolicyInput,
  noise: tf.Tensor,
): { values: tf.Tensor; logProb: tf.Tensor } {
  if (policy.actionSpace.type === "Box") {
    const { actions, logProb } = policy.distribution(actor, input).sampleWithLogProb(noise);
    return { values: lowest(policy.critics.apply(critic, { input, actions })), logProb };
  }
  const logProbs = policy.logProbs(actor, input);
  const mean = (terms: tf.Tensor): tf.Tensor => logProbs.exp().mul(terms).sum(1);
  return { values: mean(lowest(policy.critics.apply(critic, { input }))), logProb: mean(logProbs) };
}

/** Soft actor-critic (Haarnoja et al. 2018, arXiv:1812.05905, eqs. 5, 9 and 18). */
function sacStep(policy: SoftPolicy, options: Options, step: SacStep): Record<string, tf.Tensor> {
  const { input, actions, rewards, discounts, nextInput, weights } = step.batch;
  const [noise, nextNoise = noise] = step.noise;
  const space = policy.actionSpace;
  const entCoef = step.coefs.entCoef ?? step.weights("entropy").log_ent_coef.exp();

  const networks = { actor: step.weights("actor"), critic: step.target("critic") };
  const next = expectations(policy, networks, nextInput, nextNoise);
  const targets = rewards.add(discounts.mul(next.values.sub(next.logProb.mul(entCoef))));
  const fitted = step.descend("critic", (critic) => {
    const values =
      space.type === "Box"
        ? policy.critics.apply(critic, { input, actions })
        : policy.critics.apply(critic, { input }).map((q) => valuesAt(q, actions));
    const { loss, errors } = criticLoss(values, targets, weights);
    return { loss: loss.mul(0.5), errors };
  });

  const critic = step.weights("critic");
  const { loss: actorLoss, logProb } = step.descend(
    "actor",
    (actor): Record<"loss" | "logProb", tf.Tensor> => {
      const { values, logProb } = expectations(policy, { actor, critic }, input, noise);
      return { loss: logProb.mul(entCoef).sub(values).mean(), logProb };
    },
  );

  const results = { criticLoss: fitted.loss, errors: fitted.errors, actorLoss, entCoef };
  if (!learnsEntCoef(options)) return results;
  const shortfall = logProb.add(targetEntropy(policy, options, input)).mean();
  const { loss: entCoefLoss } = step.descend("entropy", ({ log_ent_coef }) => ({
    loss: log_ent_coef.sum().mul(shortfall).neg(),
  }));
  return { ...results, entCoefLoss };
}

function targetEntropy(
  { actionSpace }: SoftPolicy,
  options: Options,
  { actionMasks }: PolicyInput,
): tf.Tensor | number {
  if (options.targetEntropy !== "auto") return options.targetEntropy;
  if (actionSpace.type === "Box") return -actionSpace.size;
  return tf.log(actionMasks?.sum(1) ?? actionSpace.n).mul(DISCRETE_TARGET_SHARE);
}

function learnsEntCoef({ entCoef }: Options): boolean {
  return typeof entCoef === "string";
}

function initialEntCoef({ entCoef }: Options): number {
  if (typeof entCoef !== "string" || entCoef === "auto") return 1;
  const initial = Number(entCoef.slice("auto_".length));
  if (initial > 0 && initial < Infinity) return initial;
  throw new OptionError(
    `SAC's entCoef is ${inspect(entCoef)}, but "auto_" must be followed by a number above 0.`,
  );
}

export const sac = offPolicyAlgorithm<Options, SoftPolicy>({
  optionSchema: SAC_OPTIONS,
  liveOptions: ["entCoef", "sdeSampleFreq", "useSdeAtWarmup"],
  createPolicy: (name, spaces, options) =>
    new SoftPolicy(name, spaces, {
      ...options.policyKwargs,
      useSde: options.useSde,
      initialEntCoef: initialEntCoef(options),
    }),
  objective(policy, options) {
    const { batchSize, targetUpdateInterval: interval } = options;
    const learns = learnsEntCoef(options);
    const { size, isHeld } = policy.noise;
    // gSDE draws one matrix for the whole step.
    const noise = isHeld ? [[1, size]] : [0, 1].map(() => [batchSize, size]);
    return {
      phases: [
        {
          trains: learns ? ["critic", "actor", "entropy"] : ["critic", "actor"],
          follows: interval === 1 ? ["critic"] : [],
          metrics: ["criticLoss", "actorLoss", "entCoef", ...(learns ? ["entCoefLoss"] : [])],
          run: (step: SacStep) => sacStep(policy, options, step),
        },
      ],
      timed: interval === 1 ? undefined : { parts: ["critic"], interval },
      coefficients: learns ? [] : ["entCoef"],
      noise: policy.actionSpace.type === "Box" ? noise : [],
    };
  },
});

/** Soft actor-critic, for continuous or Discrete actions. It explores by maximising entropy too. */
export class SAC extends OffPolicyModel<Options, SacOptions> {
  static override readonly definition = sac;
}
