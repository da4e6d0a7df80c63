import {
  actionNoiseOptions,
  adam,
  batchRenormKwargs,
  criticErrors,
  critics,
  defineAlgorithm,
  lowest,
  needContinuous,
  option,
  replay,
  replayOptions,
  softActor,
  softActorOptions,
  stopGradient,
  tf,
  type GivenOptionsOf,
  type Metrics,
  type NetworkSetup,
  type OptionsOf,
  type ReplayBatch,
  type Step,
} from "../toolkit.js";
import { actorStep, drawNoise, entCoefOf, entropyOptions, logEntCoef } from "./max-entropy.js";

const kwargs = softActorOptions.policyKwargs.properties;
const optimizerKwargs = kwargs.optimizerKwargs.properties;
const options = {
  policyDelay: option.integer({
    description: "Gradient steps of the critics for each one of the actor.",
    default: 3,
    minimum: 1,
  }),
  ...entropyOptions,
  ...actionNoiseOptions,
  ...option.without(replayOptions, "tau"),
  ...softActorOptions,
  learningRate: option.withDefault(softActorOptions.learningRate, 1e-3),
  policyKwargs: option.group("The networks and their optimizer.", {
    ...batchRenormKwargs,
    ...kwargs,
    optimizerKwargs: option.group("Settings of the actor's and the critics' optimizer.", {
      ...optimizerKwargs,
      betas: option.withDefault(optimizerKwargs.betas, [0.5, 0.999]),
    }),
  }),
};

/** The options of `CrossQ`. docs/options.md gives their defaults. */
export type CrossQOptions = GivenOptionsOf<typeof options>;

type Options = OptionsOf<typeof options>;
type CrossStep = Step<Options, ReturnType<typeof networks>, ReplayBatch>;

function networks(setup: NetworkSetup, options: Options) {
  needContinuous(setup, "SAC, DQN or PPO2");
  const actor = softActor(setup, options);
  const critic = critics(setup, options, { ...actor, defaultWidths: [1024, 1024] });
  return { actor, critic, entropy: logEntCoef(setup, options) };
}

/** The critics see this step and the next in one pass, so that their norms learn the mixture of both. */
function criticStep(step: CrossStep): Metrics {
  const { input, actions, rewards, discounts, nextInput } = step.batch;
  const entCoef = entCoefOf(step);
  const next = step.networks.actor(nextInput).distribution!.sampleWithLogProb(drawNoise(step)!);
  const observations = input.observations.map((leaf, i) => leaf.concat(nextInput.observations[i]));

  const { loss, errors } = step.descend("critic", (critic) => {
    const both = critic({ observations }, actions.concat(next.actions));
    const nextValues = stopGradient(lowest(both).slice(rewards.size));
    const wanted = rewards.add(discounts.mul(nextValues.sub(next.logProb.mul(entCoef))));
    const values = both.map((each): tf.Tensor => each.slice(0, rewards.size));
    const { squared, absolute } = criticErrors(values, wanted);
    return { loss: step.mean(squared).mul(0.5), errors: absolute };
  });
  step.prioritize(errors);
  return { criticLoss: loss, entCoef };
}

/**
 * SAC without target networks, for continuous actions. Batch renormalisation keeps it steady, and it
 * tends to need fewer samples (Bhatt et al. 2024, arXiv:1902.05605).
 */
export class CrossQ extends defineAlgorithm({
  name: "CrossQ",
  options,
  networks,
  data: replay(),
  update: {
    programs({ compile, options, nUpdates, useOptimizer }) {
      // The lower momentum is meant for the networks alone.
      useOptimizer("entropy", adam({ betas: [0.9, 0.999], eps: 1e-8, weightDecay: 0 }));
      const critic = compile(criticStep);
      const actor = compile((step) => {
        const { actorLoss, entCoefLoss } = actorStep(step, drawNoise(step), (chosen) =>
          lowest(step.networks.critic(step.batch.input, chosen)),
        );
        return { actorLoss, entCoefLoss };
      });
      return {
        step() {
          critic.run();
          if (nUpdates() % options().policyDelay === 0) actor.run();
        },
      };
    },
  },
}) {}
