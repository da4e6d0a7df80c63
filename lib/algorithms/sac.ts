import {
  OptionError,
  actionNoiseOptions,
  criticErrors,
  critics,
  defineAlgorithm,
  logSoftmax,
  lowest,
  option,
  parameter,
  replay,
  replayOptions,
  softActor,
  softActorOptions,
  tf,
  valuesAt,
  withTarget,
} from "../toolkit.js";
import type {
  BoundNetwork,
  GivenOptionsOf,
  PolicyInput,
  Schedule,
  SoftOutput,
  Step,
} from "../toolkit.js";

const LEARNED_ENT_COEF = option.need(
  'entCoef: "auto"',
  ({ options }) => typeof options.entCoef === "string",
);

const FIRST_VALUE_IS_OPEN = option.need(
  'a new model for "auto_<number>"; later, set the parameter log_ent_coef',
  ({ options, isNew }) =>
    isNew || !(typeof options.entCoef === "string" && options.entCoef !== "auto"),
);

const options = {
  entCoef: option.needs(
    option.custom<Schedule | "auto" | `auto_${number}`>({
      description:
        'The weight of the entropy bonus. "auto" learns it, from 1; "auto_0.1" from 0.1.',
      default: "auto",
      anyOf: [
        { type: "string", title: '"auto", "auto_<number>"', pattern: "^auto(_.+)?$" },
        ...option.schedule({ description: "", default: 0 }).anyOf!,
      ],
      orFunction: true,
    }),
    FIRST_VALUE_IS_OPEN,
  ),
  targetEntropy: option.needs(
    option.custom<number | "auto">({
      description:
        'What a learned entCoef steers to. "auto" is minus the size of an action or, for Discrete ones, half the highest entropy.',
      default: "auto",
      anyOf: [{ enum: ["auto"] }, { type: "number" }],
    }),
    LEARNED_ENT_COEF,
  ),
  targetUpdateInterval: option.integer({
    description:
      "Timesteps between updates of the target critics. With 1, after each gradient step.",
    default: 1,
    minimum: 1,
  }),
  ...actionNoiseOptions,
  ...replayOptions,
  ...softActorOptions,
};

/** The options of `SAC`. docs/options.md gives their defaults. */
export type SacOptions = GivenOptionsOf<typeof options>;

/** A share of the uniform policy's entropy. Near 1, the weight grows until the policy is uniform. */
const DISCRETE_TARGET_SHARE = 0.5;

/**
 * Soft actor-critic, for continuous or Discrete actions. It explores by maximising entropy too
 * (Haarnoja et al. 2018, arXiv:1812.05905, eqs. 5, 9 and 18).
 */
export class SAC extends defineAlgorithm({
  name: "SAC",
  options,
  networks(setup, options) {
    const actor = softActor(setup, options);
    const entropy = parameter("log_ent_coef", [1], Math.log(initialEntCoef(options.entCoef)));
    return { actor, critic: withTarget(critics(setup, options, actor)), entropy };
  },
  data: replay(),

  update(step) {
    const { batch, coefs, options, policy, networks, targets, descend, mean } = step;
    const { input, actions, rewards, discounts, nextInput } = batch;
    const isDiscrete = policy.actionSpace.type === "Discrete";
    const entCoef = coefs.entCoef ?? networks.entropy().exp();
    // gSDE draws one matrix for the whole step.
    const { size, isHeld } = policy.noise;
    const noise = isDiscrete ? undefined : step.normal([isHeld ? 1 : rewards.size, size]);
    const nextNoise = isHeld ? noise : noise && step.normal(noise.shape);

    const next = expectations(networks.actor(nextInput), targets.critic, nextInput, nextNoise);
    const wanted = rewards.add(discounts.mul(next.values.sub(next.logProb.mul(entCoef))));
    const { loss: criticLoss, errors } = descend("critic", (critic) => {
      const values = isDiscrete
        ? critic(input).map((q) => valuesAt(q, actions))
        : critic(input, actions);
      const { squared, absolute } = criticErrors(values, wanted);
      return { loss: mean(squared).mul(0.5), errors: absolute };
    });
    step.prioritize(errors);

    // Priorities weigh only the critics' errors.
    const evenly = batch.weights.sign();
    const { loss: actorLoss, logProb } = descend("actor", (actor) => {
      const { values, logProb } = expectations(actor(input), networks.critic, input, noise);
      return { loss: mean(logProb.mul(entCoef).sub(values), evenly), logProb };
    });

    if (options.targetUpdateInterval === 1) step.follow("critic");
    else step.followEvery(options.targetUpdateInterval, "critic");
    if (coefs.entCoef) return { criticLoss, actorLoss, entCoef };

    const shortfall = mean(
      logProb.add(targetEntropy(options.targetEntropy, policy, input)),
      evenly,
    );
    const { loss: entCoefLoss } = descend("entropy", (logEntCoef) => ({
      loss: logEntCoef().sum().mul(shortfall).neg(),
    }));
    return { criticLoss, actorLoss, entCoef, entCoefLoss };
  },
}) {}

/**
 * Under the actor's distribution, the expected lowest Q and the expected log-probability. Continuous
 * actions take one sample for it, and discrete ones the sum (Christodoulou 2019, arXiv:1910.07207).
 */
function expectations(
  { distribution, logits }: SoftOutput,
  critic: BoundNetwork<ReturnType<typeof critics>>,
  input: PolicyInput,
  noise: tf.Tensor | undefined,
): Record<"values" | "logProb", tf.Tensor> {
  if (distribution) {
    const { actions, logProb } = distribution.sampleWithLogProb(noise!);
    return { values: lowest(critic(input, actions)), logProb };
  }
  const logProbs = logSoftmax(logits!);
  const expected = (terms: tf.Tensor): tf.Tensor => logProbs.exp().mul(terms).sum(1);
  return { values: expected(lowest(critic(input))), logProb: expected(logProbs) };
}

function targetEntropy(
  given: number | "auto",
  { actionSpace, noise }: Step["policy"],
  { actionMasks }: PolicyInput,
): tf.Tensor | number {
  if (given !== "auto") return given;
  if (actionSpace.type === "Box") return -actionSpace.leaves[0].space.size;
  return tf.log(actionMasks?.sum(1) ?? noise.size).mul(DISCRETE_TARGET_SHARE);
}

function initialEntCoef(entCoef: unknown): number {
  if (typeof entCoef !== "string" || entCoef === "auto") return 1;
  const initial = Number(entCoef.slice("auto_".length));
  if (initial > 0 && initial < Infinity) return initial;
  throw new OptionError(
    `SAC's entCoef is ${JSON.stringify(entCoef)}, but "auto_" must be followed by a number above 0.`,
  );
}
