import {
  actorCritic,
  actorCriticOptions,
  defineAlgorithm,
  option,
  searchOptions,
  searchedGames,
  type GivenOptionsOf,
} from "../toolkit.js";

const options = {
  ...searchOptions,
  vfCoef: option.number({ description: "The weight of the value loss.", default: 1, minimum: 0 }),
  policyKwargs: actorCriticOptions.policyKwargs,
};

/** The options of `AlphaZero`. docs/options.md gives their defaults. */
export type AlphaZeroOptions = GivenOptionsOf<typeof options>;

/**
 * For two players who take turns: a network learns to predict what a search with that network
 * finds (Silver et al. 2018, doi:10.1126/science.aar6404). The search is Gumbel AlphaZero's, which
 * improves the policy even with few simulations (Danihelka et al. 2022).
 */
export class AlphaZero extends defineAlgorithm({
  name: "AlphaZero",
  options,
  networks: (setup, options) => ({ policy: actorCritic(setup, options) }),
  data: searchedGames(),
  optimizer: () => ({ optimizer: "muon", eps: 1e-8 }),

  update({ batch: { input, policies, returns }, coefs, descend, mean }) {
    // So that the two losses weigh the same whatever a win is worth.
    const stakes = returns.abs().max().maximum(1e-6);
    return descend("policy", (policy) => {
      const { distribution, values } = policy(input);
      const logProbs = distribution.describe().probabilities.maximum(1e-30).log();
      const policyLoss = mean(policies.mul(logProbs).sum(1)).neg();
      const valueLoss = mean(values.sub(returns).div(stakes).square());
      const entropy = mean(distribution.entropy());
      return { loss: policyLoss.add(valueLoss.mul(coefs.vfCoef)), policyLoss, valueLoss, entropy };
    });
  },
}) {}
