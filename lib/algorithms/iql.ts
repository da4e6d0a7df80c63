import {
  actionNoiseOptions,
  criticErrors,
  criticOptions,
  critics,
  defineAlgorithm,
  gaussianActor,
  lowest,
  option,
  replay,
  replayOptions,
  stateValue,
  tf,
  valuesAt,
  withTarget,
} from "../toolkit.js";
import type { GivenOptionsOf } from "../toolkit.js";

const options = {
  expectile: option.number({
    description:
      "Where among the logged actions' values a state's value lies: 0.5 is their mean, and near 1 their best.",
    default: 0.7,
    exclusiveMinimum: 0,
    exclusiveMaximum: 1,
  }),
  beta: option.number({
    description:
      "How strongly the actor prefers logged actions of a high advantage. 0 only clones.",
    default: 3,
    minimum: 0,
    maximum: 1e6,
  }),
  normalizeAdvantage: option.needs(
    option.boolean({
      description: "Whether advantages are standardised in each batch, so that beta has no units.",
      default: true,
    }),
    option.aboveZero("beta"),
  ),
  ...actionNoiseOptions,
  ...replayOptions,
  ...criticOptions,
  // The state's value learns at this rate whatever the other rates are.
  learningRate: replayOptions.learningRate,
};

/** The options of `IQL`. docs/options.md gives their defaults. */
export type IqlOptions = GivenOptionsOf<typeof options>;

/** The most that one action counts in the actor's loss. */
const MAX_WEIGHT = 100;

/**
 * Implicit Q-learning, for continuous or Discrete actions. It values no action but those in its data,
 * which suits it to `learnOffline` (Kostrikov et al. 2021, arXiv:2110.06169, eqs. 5 to 7).
 */
export class IQL extends defineAlgorithm({
  name: "IQL",
  options,
  networks(setup, options) {
    const actor = gaussianActor(setup, options);
    const critic = withTarget(critics(setup, options, actor));
    return { actor, critic, value: stateValue(setup, options, actor) };
  },
  data: replay({ offline: true }),

  update(step) {
    const { batch, coefs, options, policy, networks, targets, descend, mean } = step;
    const { input, actions, rewards, discounts, nextInput } = batch;
    const valuesBy = (critic: typeof networks.critic): tf.Tensor[] =>
      policy.actionSpace.type === "Discrete"
        ? critic(input).map((q) => valuesAt(q, actions))
        : critic(input, actions);
    const logged = lowest(valuesBy(targets.critic));
    // Priorities weigh only the critics' errors.
    const evenly = batch.weights.sign();

    const { loss: valueLoss } = descend("value", (value) => {
      const errors = logged.sub(value(input));
      const sides = coefs.expectile.sub(tf.cast(errors.less(0), "float32")).abs();
      return { loss: mean(sides.mul(errors.square()), evenly) };
    });

    const advantages = logged.sub(networks.value(input));
    const scaled = options.normalizeAdvantage ? step.standardize(advantages) : advantages;
    const weights = scaled.mul(coefs.beta).minimum(Math.log(MAX_WEIGHT)).exp();
    const { loss: actorLoss } = descend("actor", (actor) => ({
      loss: mean(actor(input).distribution.logProb(actions).mul(weights), evenly).neg(),
    }));

    const wanted = rewards.add(discounts.mul(networks.value(nextInput)));
    const { loss: criticLoss, errors } = descend("critic", (critic) => {
      const { squared, absolute } = criticErrors(valuesBy(critic), wanted);
      return { loss: mean(squared), errors: absolute };
    });
    step.prioritize(errors);
    step.follow("critic");
    return { valueLoss, actorLoss, criticLoss };
  },
}) {}
