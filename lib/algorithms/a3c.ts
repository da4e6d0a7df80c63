import {
  actorCritic,
  defineAlgorithm,
  option,
  policyGradientOptions,
  rolloutOptions,
  sharedActors,
  weighCopies,
  workerOptions,
} from "../toolkit.js";
import type { GivenOptionsOf } from "../toolkit.js";
import { a2cLoss } from "./a2c.js";

const options = {
  ...workerOptions,
  nWorkers: option.integer({
    description: "Worker threads, each with its own envs. By default one per core.",
    default: null,
    minimum: 1,
    maximum: workerOptions.nWorkers.maximum,
  }),
  queueSize: option.withDefault(workerOptions.queueSize, 32),
  gaeLambda: option.withDefault(rolloutOptions.gaeLambda, 1),
  ...policyGradientOptions,
  normalizeAdvantage: option.withDefault(policyGradientOptions.normalizeAdvantage, false),
};

/** The options of `A3C`. docs/options.md gives their defaults. */
export type A3cOptions = GivenOptionsOf<typeof options>;

/**
 * Asynchronous advantage actor-critic: threads play, and each steps the shared weights itself, with
 * A2C's loss (Mnih et al. 2016, arXiv:1602.01783, algorithm S3).
 */
export class A3C extends defineAlgorithm({
  name: "A3C",
  options,
  networks: (setup, options) => ({ policy: actorCritic(setup, options) }),
  data: sharedActors({ module: "#dist/lib/algorithms/a3c.js", export: "A3C" }),
  optimizer: () => ({ optimizer: "rmsprop", eps: 1e-5 }),

  update(step) {
    const { batch, options } = step;
    const advantages = options.normalizeAdvantage
      ? step.standardize(batch.advantages)
      : batch.advantages;
    return step.descend("policy", (policy) => {
      const output = policy(batch.input);
      const logRatios = output.distribution.logProb(batch.actions).sub(batch.oldLogProbs);
      return a2cLoss(
        output,
        options.augment ? weighCopies(advantages, logRatios) : advantages,
        step,
      );
    });
  },
}) {}
