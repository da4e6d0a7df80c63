import {
  OptionError,
  defineAlgorithm,
  option,
  population,
  populationOptions,
  searchActor,
  searchActorOptions,
  tf,
} from "../toolkit.js";
import type { GivenOptionsOf } from "../toolkit.js";

const options = {
  learningRate: option.schedule({ description: "The step size.", default: 0.02 }),
  nTop: option.integer({
    description: "How many of the best directions an update follows. By default all.",
    default: null,
    minimum: 1,
  }),
  ...populationOptions,
  ...searchActorOptions,
};

/** The options of `ARS`. docs/options.md gives their defaults. */
export type ArsOptions = GivenOptionsOf<typeof options>;

/**
 * Augmented random search: it plays whole episodes with noise on the weights, and moves them towards
 * the noise that paid (Mania et al. 2018, arXiv:1803.07055, alg. 2). It takes no gradient.
 */
export class ARS extends defineAlgorithm({
  name: "ARS",
  options,
  networks: (setup, options) => ({ policy: searchActor(setup, options) }),
  check({ nTop, nDelta, deltaStd }) {
    if (nTop !== null && nTop > nDelta) {
      throw new OptionError(
        `ARS's nTop is ${nTop}, but it tries only ${nDelta} directions. Make it at most nDelta.`,
      );
    }
    if (deltaStd === 0) {
      throw new OptionError("ARS's deltaStd is 0, so all candidates would be alike. Try 0.05.");
    }
  },
  data: population(),

  update({ batch, options, coefs, parameters, assign }) {
    const nTop = options.nTop ?? options.nDelta;
    const { indices } = tf.topk(batch.plusReturns.maximum(batch.minusReturns), nTop);
    const [plus, minus] = [batch.plusReturns.gather(indices), batch.minusReturns.gather(indices)];
    const returns = plus.concat(minus);
    const squares = returns.sub(returns.mean()).square().sum();
    const returnStd = squares.div(returns.size - 1).sqrt();
    // An epsilon would be in the rewards' units. Equal returns give no ascent, whatever the step.
    const spread = tf.where(returnStd.greater(0), returnStd.mul(nTop), tf.scalar(1));
    const stepSize = coefs.learningRate.div(spread);
    const ascent = batch.deltas.gather(indices).mul(plus.sub(minus).expandDims(1)).sum(0);
    assign("policy", parameters("policy").add(ascent.mul(stepSize)));
    return { stepSize, returnStd };
  },
}) {}
