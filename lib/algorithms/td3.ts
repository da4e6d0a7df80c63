import { lowest } from "../../policies/off-policy/critics.js";
import { DeterministicPolicy } from "../../policies/off-policy/deterministic-policy.js";
import { clamp } from "../../policies/ops.js";
import type { tf } from "../../compiler/tf.js";
import { modelOptions } from "../model/model-options.js";
import {
  group,
  integer,
  needs,
  number,
  optionSchema,
  withDefault,
} from "../../core/options/index.js";
import { aboveZero } from "../model/option-needs.js";
import type { Given, Resolved } from "../../core/options/index.js";
import { criticLoss } from "../data/replay/objective.js";
import type { Objective, Step, Transitions } from "../data/replay/objective.js";
import { offPolicyAlgorithm } from "../data/replay/off-policy-algorithm.js";
import { OffPolicyModel } from "../data/replay/off-policy-model.js";
import { actorCriticKwargs, actorCriticOptions } from "../data/replay/options.js";

const shared = {
  ...actorCriticOptions,
  learningRate: withDefault(actorCriticOptions.learningRate, 1e-3),
};

const TD3_OPTIONS = optionSchema("TD3", {
  policyDelay: integer({
    description: "Gradient steps of the critics for each one of the actor and the targets.",
    default: 2,
    minimum: 1,
  }),
  targetPolicyNoise: number({
    description: "The standard deviation of the noise on a target's action.",
    default: 0.2,
    minimum: 0,
  }),
  targetNoiseClip: needs(
    number({ description: "The most that noise may be.", default: 0.5, minimum: 0 }),
    aboveZero("targetPolicyNoise"),
  ),
  ...shared,
  policyKwargs: group("The networks and their optimizer.", actorCriticKwargs),
  ...modelOptions,
});

const DDPG_OPTIONS = optionSchema("DDPG", {
  ...shared,
  policyKwargs: group("The networks and their optimizer.", {
    ...actorCriticKwargs,
    nCritics: withDefault(actorCriticKwargs.nCritics, 1),
  }),
  ...modelOptions,
});

/** The options of `TD3`. docs/options.md gives their defaults. */
export type Td3Options = Given<typeof TD3_OPTIONS>;
/** The options of `DDPG`. docs/options.md gives their defaults. */
export type DdpgOptions = Given<typeof DDPG_OPTIONS>;
type Part = "actor" | "critic";
type Results = Record<string, tf.Tensor>;

/** Clipped double Q-learning on smoothed actions (Fujimoto et al. 2018, arXiv:1802.09477, alg. 1). */
function criticStep(policy: DeterministicPolicy, step: Step<Part, Transitions>): Results {
  const { input, actions, rewards, discounts, nextInput, weights } = step.batch;
  const { targetPolicyNoise: std, targetNoiseClip: limit } = step.coefs;
  let nextActions = policy.actions(step.target("actor"), nextInput);
  if (step.noise.length > 0) {
    nextActions = clamp(nextActions.add(clamp(step.noise[0].mul(std), limit.neg(), limit)), -1, 1);
  }
  const next = { input: nextInput, actions: nextActions };
  const nextValues = lowest(policy.critics.apply(step.target("critic"), next));
  const targets = rewards.add(discounts.mul(nextValues));
  const { loss, errors } = step.descend("critic", (critic) =>
    criticLoss(policy.critics.apply(critic, { input, actions }), targets, weights),
  );
  return { criticLoss: loss, errors };
}

/** The deterministic policy gradient (Lillicrap et al. 2016, arXiv:1509.02971, eq. 6). */
function actorStep(policy: DeterministicPolicy, step: Step<Part, Transitions>): Results {
  const { input } = step.batch;
  const critic = step.weights("critic");
  const { loss } = step.descend("actor", (actor) => {
    const [values] = policy.critics.apply(critic, { input, actions: policy.actions(actor, input) });
    return { loss: values.mean().neg() };
  });
  return { actorLoss: loss };
}

function phases(policy: DeterministicPolicy, policyDelay: number): Objective<Part>["phases"] {
  return [
    {
      trains: ["critic"],
      follows: [],
      metrics: ["criticLoss"],
      run: (step) => criticStep(policy, step),
    },
    {
      every: policyDelay,
      trains: ["actor"],
      follows: ["actor", "critic"],
      metrics: ["actorLoss"],
      run: (step) => actorStep(policy, step),
    },
  ];
}

const SMOOTHING = ["targetPolicyNoise", "targetNoiseClip"];

export const td3 = offPolicyAlgorithm<Resolved<typeof TD3_OPTIONS>, DeterministicPolicy>({
  optionSchema: TD3_OPTIONS,
  liveOptions: SMOOTHING,
  createPolicy: (name, spaces, { policyKwargs }) =>
    new DeterministicPolicy("TD3", name, spaces, policyKwargs),
  objective: (policy, { policyDelay, batchSize }) => ({
    phases: phases(policy, policyDelay),
    coefficients: SMOOTHING,
    noise: [[batchSize, policy.actionSpace.size]],
  }),
});

export const ddpg = offPolicyAlgorithm<Resolved<typeof DDPG_OPTIONS>, DeterministicPolicy>({
  optionSchema: DDPG_OPTIONS,
  liveOptions: [],
  createPolicy: (name, spaces, { policyKwargs }) =>
    new DeterministicPolicy("DDPG", name, spaces, policyKwargs),
  objective: (policy) => ({ phases: phases(policy, 1) }),
});

/** Twin delayed DDPG, for continuous actions. It explores only through `actionNoise`. */
export class TD3 extends OffPolicyModel<Resolved<typeof TD3_OPTIONS>, Td3Options> {
  static override readonly definition = td3;
}

/** Deep deterministic policy gradient: TD3 with one critic, no delay and no smoothing. */
export class DDPG extends OffPolicyModel<Resolved<typeof DDPG_OPTIONS>, DdpgOptions> {
  static override readonly definition = ddpg;
}
