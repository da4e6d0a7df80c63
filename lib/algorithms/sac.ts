import {
  actionNoiseOptions,
  criticErrors,
  critics,
  defineAlgorithm,
  lowest,
  option,
  replay,
  replayOptions,
  softActor,
  softActorOptions,
  valuesAt,
  withTarget,
} from "../toolkit.js";
import type { GivenOptionsOf } from "../toolkit.js";
import {
  actorStep,
  drawNoise,
  entCoefOf,
  entropyOptions,
  expectations,
  logEntCoef,
} from "./max-entropy.js";
import { offlineOptions } from "./offline-loss.js";

const options = {
  ...entropyOptions,
  targetUpdateInterval: option.integer({
    description:
      "Timesteps between updates of the target critics. With 1, after each gradient step.",
    default: 1,
    minimum: 1,
  }),
  ...offlineOptions,
  ...actionNoiseOptions,
  ...replayOptions,
  ...softActorOptions,
};

/** The options of `SAC`. docs/options.md gives their defaults. */
export type SacOptions = GivenOptionsOf<typeof options>;

/**
 * Soft actor-critic, for continuous or Discrete actions. It explores by maximising entropy too
 * (Haarnoja et al. 2018, arXiv:1812.05905, eqs. 5, 9 and 18).
 */
export class SAC extends defineAlgorithm({
  name: "SAC",
  options,
  networks(setup, options) {
    const actor = softActor(setup, options);
    const critic = withTarget(critics(setup, options, actor));
    return { actor, critic, entropy: logEntCoef(setup, options) };
  },
  data: replay({ offline: true }),

  update(step) {
    const { batch, options, policy, networks, targets, descend, mean } = step;
    const { input, actions, rewards, discounts, nextInput } = batch;
    const noise = drawNoise(step);

    const next = expectations(networks.actor(nextInput), drawNoise(step, noise), (chosen) =>
      lowest(targets.critic(nextInput, chosen)),
    );
    const wanted = rewards.add(discounts.mul(next.values.sub(next.logProb.mul(entCoefOf(step)))));
    const { loss: criticLoss, errors } = descend("critic", (critic) => {
      const values =
        policy.actionSpace.type === "Discrete"
          ? critic(input).map((q) => valuesAt(q, actions))
          : critic(input, actions);
      const { squared, absolute } = criticErrors(values, wanted);
      return { loss: mean(squared).mul(0.5), errors: absolute };
    });
    step.prioritize(errors);

    const ofActor = actorStep(step, noise, (chosen) => lowest(networks.critic(input, chosen)));
    if (options.targetUpdateInterval === 1) step.follow("critic");
    else step.followEvery(options.targetUpdateInterval, "critic");
    return { criticLoss, ...ofActor };
  },
}) {}
