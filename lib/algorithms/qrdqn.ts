import {
  defineAlgorithm,
  option,
  qNetwork,
  quantileKwargs,
  quantileLoss,
  replay,
  valuesAt,
  withTarget,
} from "../toolkit.js";
import type { GivenOptionsOf } from "../toolkit.js";
import { lookAhead, qLearningOptions as shared, sampled } from "./q-learning.js";

const kwargs = shared.policyKwargs.properties;
const options = {
  ...shared,
  doubleQ: option.withDefault(shared.doubleQ, false),
  explorationFraction: option.withDefault(shared.explorationFraction, 0.005),
  explorationFinalEps: option.withDefault(shared.explorationFinalEps, 0.01),
  learningRate: option.withDefault(shared.learningRate, 5e-5),
  policyKwargs: option.group("The network and its optimizer.", {
    nQuantiles: option.withDefault(quantileKwargs.nQuantiles, 200),
    ...kwargs,
    dueling: option.withDefault(kwargs.dueling, false),
  }),
};

/** The options of `QRDQN`. docs/options.md gives their defaults. */
export type QrDqnOptions = GivenOptionsOf<typeof options>;

/**
 * DQN that learns the whole distribution of each action's return, by quantile regression (Dabney et
 * al. 2018, arXiv:1710.10044, alg. 1). It acts on their means.
 */
export class QRDQN extends defineAlgorithm({
  name: "QRDQN",
  options,
  networks: (setup, options) => ({ q: withTarget(qNetwork(setup, options)) }),
  optimizer: ({ batchSize }) => ({ optimizer: "adam", eps: 0.01 / batchSize }),
  data: replay(),

  update(step) {
    const { batch, options, descend, mean } = step;
    const { next, best } = lookAhead(step);
    const [rewards, discounts] = [batch.rewards.expandDims(1), batch.discounts.expandDims(1)];
    const wanted = rewards.add(discounts.mul(valuesAt(next.quantiles!, best)));

    const { loss, gradNorm, errors } = descend("q", (q) => {
      const { quantiles } = batch.now(sampled(step, q));
      const errors = quantileLoss(valuesAt(quantiles!, batch.actions), wanted);
      // The paper sums over the quantiles.
      return { loss: mean(errors).mul(options.policyKwargs.nQuantiles), errors };
    });
    step.prioritize(errors);
    step.followEvery(options.targetUpdateInterval, "q");
    return { loss, gradNorm };
  },
}) {}
