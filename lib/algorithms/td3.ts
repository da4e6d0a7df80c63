import {
  actionNoiseOptions,
  clamp,
  criticErrors,
  criticOptions,
  critics,
  defineAlgorithm,
  deterministicActor,
  lowest,
  option,
  replay,
  replayOptions,
  tf,
  withTarget,
} from "../toolkit.js";
import type {
  GivenOptionsOf,
  Metrics,
  NetworkSetup,
  OptionsOf,
  ReplayBatch,
  Step,
} from "../toolkit.js";
import { offlineLoss, offlineOptions } from "./offline-loss.js";

const shared = {
  ...offlineOptions,
  ...actionNoiseOptions,
  ...replayOptions,
  ...criticOptions,
  learningRate: option.withDefault(criticOptions.learningRate, 1e-3),
};

const td3Options = {
  policyDelay: option.integer({
    description: "Gradient steps of the critics for each one of the actor and the targets.",
    default: 2,
    minimum: 1,
  }),
  targetPolicyNoise: option.number({
    description: "The standard deviation of the noise on a target's action.",
    default: 0.2,
    minimum: 0,
  }),
  targetNoiseClip: option.needs(
    option.number({ description: "The most that noise may be.", default: 0.5, minimum: 0 }),
    option.aboveZero("targetPolicyNoise"),
  ),
  ...shared,
  // Its targets move in every second step, so its values take twice as long to spread.
  criticWarmup: option.withDefault(shared.criticWarmup, 10_000),
};

const kwargs = criticOptions.policyKwargs.properties;
const ddpgOptions = {
  ...shared,
  policyKwargs: option.group("The networks and their optimizer.", {
    ...kwargs,
    nCritics: option.withDefault(kwargs.nCritics, 1),
  }),
};

/** The options of `TD3`. docs/options.md gives their defaults. */
export type Td3Options = GivenOptionsOf<typeof td3Options>;
/** The options of `DDPG`. docs/options.md gives their defaults. */
export type DdpgOptions = GivenOptionsOf<typeof ddpgOptions>;

function networks(setup: NetworkSetup, options: OptionsOf<typeof shared>) {
  const actor = deterministicActor(setup, options);
  return { actor: withTarget(actor), critic: withTarget(critics(setup, options, actor)) };
}

type TwinStep = Step<{ offlineAlpha: number }, ReturnType<typeof networks>, ReplayBatch>;

/** Clipped double Q-learning (Fujimoto et al. 2018, arXiv:1802.09477, alg. 1). `noise` smooths the targets. */
function criticStep(
  { batch, targets, descend, mean, prioritize }: TwinStep,
  noise?: tf.Tensor,
): Metrics {
  const { input, actions, rewards, discounts, nextInput } = batch;
  const { actions: chosen } = targets.actor(nextInput);
  const nextActions = noise ? clamp(chosen.add(noise), -1, 1) : chosen;
  const wanted = rewards.add(discounts.mul(lowest(targets.critic(nextInput, nextActions))));
  const { loss, errors } = descend("critic", (critic) => {
    const { squared, absolute } = criticErrors(critic(input, actions), wanted);
    return { loss: mean(squared), errors: absolute };
  });
  prioritize(errors);
  return { criticLoss: loss };
}

/** The deterministic policy gradient (Lillicrap et al. 2016, arXiv:1509.02971, eq. 6). */
function actorStep(step: TwinStep): Metrics {
  const { batch, networks, descend, mean, follow } = step;
  const { loss } = descend("actor", (actor) => {
    const { actions } = actor(batch.input);
    const [values] = networks.critic(batch.input, actions);
    // Priorities weigh only the critics' errors.
    const own = mean(values, batch.weights.sign()).neg();
    if (!batch.isOffline) return { loss: own };
    const cloning = actions.sub(batch.actions).square();
    return { loss: offlineLoss(step, { own, values, cloning }) };
  });
  follow("actor", "critic");
  return { actorLoss: loss };
}

/** Twin delayed DDPG, for continuous actions. It explores only through `actionNoise`. */
export class TD3 extends defineAlgorithm({
  name: "TD3",
  options: td3Options,
  networks,
  data: replay({ offline: true }),
  update: {
    programs({ compile, options, nUpdates }) {
      const critic = compile((step) => {
        const { targetPolicyNoise: std, targetNoiseClip: limit } = step.coefs;
        const noise = step.normal(step.batch.actions.shape).mul(std);
        return criticStep(step, clamp(noise, limit.neg(), limit));
      });
      const actor = compile(actorStep);
      return {
        step() {
          critic.run();
          if (nUpdates() % options().policyDelay === 0) actor.run();
        },
      };
    },
  },
}) {}

/** Deep deterministic policy gradient: TD3 with one critic, no delay and no smoothing. */
export class DDPG extends defineAlgorithm({
  name: "DDPG",
  options: ddpgOptions,
  networks,
  data: replay({ offline: true }),
  update: (step) => ({ ...criticStep(step), ...actorStep(step) }),
}) {}
