import { defineAlgorithm, option, qNetwork, replay, valuesAt, withTarget } from "../toolkit.js";
import type { GivenOptionsOf } from "../toolkit.js";
import { lookAhead, qLearningOptions, sampled } from "./q-learning.js";

const options = {
  ...qLearningOptions,
  maxGradNorm: option.withDefault(qLearningOptions.maxGradNorm, 10),
};

/** The options of `DQN`. docs/options.md gives their defaults. */
export type DqnOptions = GivenOptionsOf<typeof options>;

/**
 * Deep Q-learning with a Huber loss, for Discrete actions (Mnih et al. 2015, doi:10.1038/nature14236).
 * Double Q-learning and a dueling head are on by default.
 */
export class DQN extends defineAlgorithm({
  name: "DQN",
  options,
  networks: (setup, options) => ({ q: withTarget(qNetwork(setup, options)) }),
  data: replay(),

  update(step) {
    const { batch, options, descend, mean } = step;
    const { next, best } = lookAhead(step);
    const wanted = batch.rewards.add(batch.discounts.mul(valuesAt(next.qValues, best)));

    const { loss, gradNorm, errors } = descend("q", (q) => {
      const { qValues } = batch.now(sampled(step, q));
      const errors = valuesAt(qValues, batch.actions).sub(wanted).abs();
      const quadratic = errors.minimum(1);
      return { loss: mean(quadratic.mul(errors.sub(quadratic.mul(0.5)))), errors };
    });
    step.prioritize(errors);
    step.followEvery(options.targetUpdateInterval, "q");
    return { loss, gradNorm };
  },
}) {}
