import {
  allowedOnly,
  defineAlgorithm,
  epsilonOptions,
  option,
  qNetwork,
  qNetworkOptions,
  replay,
  replayOptions,
  replaySequenceOptions,
  valuesAt,
  withTarget,
} from "../toolkit.js";
import type { GivenOptionsOf } from "../toolkit.js";

const options = {
  doubleQ: option.boolean({
    description:
      "Whether the network picks the next action, and the target network only values it.",
    default: true,
  }),
  targetUpdateInterval: option.integer({
    description: "Timesteps between updates of the target network.",
    default: 10_000,
    minimum: 1,
  }),
  ...epsilonOptions,
  ...replaySequenceOptions,
  ...replayOptions,
  learningRate: option.withDefault(replayOptions.learningRate, 1e-4),
  batchSize: option.withDefault(replayOptions.batchSize, 32),
  tau: option.withDefault(replayOptions.tau, 1),
  trainFreq: option.withDefault(replayOptions.trainFreq, 4),
  maxGradNorm: option.withDefault(replayOptions.maxGradNorm, 10),
  ...qNetworkOptions,
};

/** The options of `DQN`. docs/options.md gives their defaults. */
export type DqnOptions = GivenOptionsOf<typeof options>;

/**
 * Deep Q-learning with a Huber loss, for Discrete actions (Mnih et al. 2015, doi:10.1038/nature14236).
 * Double Q-learning (van Hasselt et al. 2016, arXiv:1509.06461, eq. 4) and a dueling head are on by default.
 */
export class DQN extends defineAlgorithm({
  name: "DQN",
  options,
  networks: (setup, options) => ({ q: withTarget(qNetwork(setup, options)) }),
  data: replay(),

  update({ batch, options, networks, targets, descend, mean, prioritize, followEvery }) {
    const nextValues = batch.next(targets.q).qValues;
    const scores = options.doubleQ ? batch.next(networks.q).qValues : nextValues;
    const best = allowedOnly(scores, batch.nextInput.actionMasks).argMax(1);
    const wanted = batch.rewards.add(batch.discounts.mul(valuesAt(nextValues, best)));

    const { loss, gradNorm, errors } = descend("q", (q) => {
      const errors = valuesAt(batch.now(q).qValues, batch.actions).sub(wanted).abs();
      const quadratic = errors.minimum(1);
      return { loss: mean(quadratic.mul(errors.sub(quadratic.mul(0.5)))), errors };
    });
    prioritize(errors);
    followEvery(options.targetUpdateInterval, "q");
    return { loss, gradNorm };
  },
}) {}
