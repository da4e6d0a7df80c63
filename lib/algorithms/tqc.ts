import {
  OptionError,
  actionNoiseOptions,
  critics,
  defineAlgorithm,
  needContinuous,
  option,
  quantileKwargs,
  quantileLoss,
  replay,
  replayOptions,
  softActor,
  softActorOptions,
  tf,
  withTarget,
} from "../toolkit.js";
import type { GivenOptionsOf } from "../toolkit.js";
import { actorStep, drawNoise, entCoefOf, entropyOptions, logEntCoef } from "./max-entropy.js";
import { offlineOptions } from "./offline-loss.js";

const kwargs = softActorOptions.policyKwargs.properties;
const options = {
  topQuantilesToDropPerNet: option.integer({
    description: "For each critic, how many of the highest quantiles a target leaves out.",
    default: 2,
    minimum: 0,
  }),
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
  policyKwargs: option.group("The networks and their optimizer.", {
    ...quantileKwargs,
    ...kwargs,
    nCritics: option.integer({
      description: "The critics, whose quantiles a target pools.",
      default: 2,
      minimum: 1,
      maximum: 32,
    }),
  }),
};

/** The options of `TQC`. docs/options.md gives their defaults. */
export type TqcOptions = GivenOptionsOf<typeof options>;

/**
 * Truncated quantile critics, for continuous actions: SAC whose critics learn quantiles, and whose
 * targets leave the highest out (Kuznetsov et al. 2020, arXiv:2005.04269, alg. 1).
 */
export class TQC extends defineAlgorithm({
  name: "TQC",
  options,
  networks(setup, options) {
    needContinuous(setup, "QRDQN, SAC or PPO2");
    const actor = softActor(setup, options);
    const critic = withTarget(critics(setup, options, actor));
    return { actor, critic, entropy: logEntCoef(setup, options) };
  },
  check({ topQuantilesToDropPerNet: dropped, policyKwargs: { nQuantiles } }) {
    if (dropped < nQuantiles) return;
    throw new OptionError(
      `TQC's topQuantilesToDropPerNet is ${dropped}, which leaves none of the ${nQuantiles} ` +
        `quantiles for a target. Make it less than policyKwargs.nQuantiles.`,
    );
  },
  data: replay({ offline: true }),

  update(step) {
    const { batch, options, networks, targets, descend, mean } = step;
    const { input, actions, rewards, discounts, nextInput } = batch;
    const { nCritics, nQuantiles } = options.policyKwargs;
    const noise = drawNoise(step);

    const next = networks.actor(nextInput).distribution!.sampleWithLogProb(drawNoise(step, noise)!);
    const pooled = tf.concat(targets.critic(nextInput, next.actions), 1);
    const kept = nCritics * (nQuantiles - options.topQuantilesToDropPerNet);
    const lowest = tf.topk(pooled.neg(), kept).values.neg();
    const soft = lowest.sub(next.logProb.mul(entCoefOf(step)).expandDims(1));
    const wanted = rewards.expandDims(1).add(discounts.expandDims(1).mul(soft));
    const { loss: criticLoss, errors } = descend("critic", (critic) => {
      const losses = critic(input, actions).map((quantiles) => quantileLoss(quantiles, wanted));
      const errors = tf.addN(losses).div(nCritics);
      return { loss: mean(errors), errors };
    });
    step.prioritize(errors);

    const ofActor = actorStep(step, noise, (chosen) =>
      tf.concat(networks.critic(input, chosen), 1).mean(1),
    );
    if (options.targetUpdateInterval === 1) step.follow("critic");
    else step.followEvery(options.targetUpdateInterval, "critic");
    return { criticLoss, ...ofActor };
  },
}) {}
