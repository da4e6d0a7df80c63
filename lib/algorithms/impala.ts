import {
  actorCritic,
  actors,
  defineAlgorithm,
  option,
  policyGradientOptions,
  stopGradient,
  tdLambda,
  tf,
  vtrace,
  weighCopies,
  workerOptions,
  type ActorCriticOutput,
  type GivenOptionsOf,
  type Metrics,
  type OptionsOf,
  type Step,
  type Unrolls,
} from "../toolkit.js";

const VTRACE = option.setting("targets", "vtrace");

const options = {
  targets: option.choice(["vtrace", "tdLambda"], {
    description: "V-trace corrects for the actors' older weights, and TD(λ) does not.",
    default: "vtrace",
  }),
  traceLambda: option.number({
    description: "The λ of either: from one-step targets (0) to n-step ones (1).",
    default: 1,
    minimum: 0,
    maximum: 1,
  }),
  clipRho: option.needs(
    option.number({
      description: "V-trace's ρ̄: the largest importance weight of a step's own error.",
      default: 1,
      exclusiveMinimum: 0,
    }),
    VTRACE,
  ),
  clipTrace: option.needs(
    option.number({
      description: "V-trace's c̄: the largest importance weight that passes later errors back.",
      default: 1,
      exclusiveMinimum: 0,
    }),
    VTRACE,
  ),
  clipPgRho: option.needs(
    option.number({
      description: "The largest importance weight in the policy gradient.",
      default: 1,
      exclusiveMinimum: 0,
    }),
    VTRACE,
  ),
  rolloutsPerUpdate: option.integer({
    description: "Rollouts, from any workers, in each gradient step.",
    default: 1,
    minimum: 1,
  }),
  ...workerOptions,
  envsPerWorker: option.withDefault(workerOptions.envsPerWorker, 8),
  entCoef: option.withDefault(policyGradientOptions.entCoef, 0.01),
  vfCoef: policyGradientOptions.vfCoef,
};

/** The options of `IMPALA`. docs/options.md gives their defaults. */
export type ImpalaOptions = GivenOptionsOf<typeof options>;

/** Actor processes play at their own pace, and one learner corrects for their lag with V-trace. */
export class IMPALA extends defineAlgorithm({
  name: "IMPALA",
  options,
  networks: (setup, options) => ({ policy: actorCritic(setup, options) }),
  data: actors(),
  optimizer: () => ({ optimizer: "rmsprop", eps: 1e-5 }),
  update: (step) => step.descend("policy", (policy) => impalaLoss(policy(step.batch.input), step)),
}) {}

type ImpalaStep = Pick<
  Step<OptionsOf<typeof options>, never, Unrolls>,
  "batch" | "coefs" | "options" | "mean"
>;

/** IMPALA's loss (Espeholt et al. 2018, arXiv:1802.01561, section 4.2), as means over the steps. */
export function impalaLoss(
  { distribution, values: allValues }: ActorCriticOutput,
  { batch, coefs, options, mean: meanOfRows }: ImpalaStep,
): Metrics & { loss: tf.Tensor } {
  const { nSteps, targets: kind, augment } = options;
  /** `[steps, sequences]`, from step `first` on. */
  const steps = (rows: tf.Tensor, first = 0): tf.Tensor =>
    rows.reshape([nSteps + 1, -1]).slice(first, nSteps);
  const mean = (x: tf.Tensor): tf.Tensor => meanOfRows(x.flatten(), steps(batch.weights).flatten());
  const variance = (x: tf.Tensor): tf.Tensor => mean(x.sub(mean(x)).square());

  const logProbs = steps(distribution.logProb(batch.actions));
  const logRatios = stopGradient(logProbs).sub(steps(batch.oldLogProbs));
  const estimates = stopGradient(allValues);
  const sequences = {
    rewards: steps(batch.rewards),
    discounts: tf.where(steps(batch.dones).greater(0), 0, options.gamma),
    values: steps(estimates),
    nextValues: steps(estimates, 1),
    lambda: coefs.traceLambda,
  };
  const { targets, advantages } =
    kind === "vtrace" ? vtrace(sequences, logRatios.exp(), coefs) : tdLambda(sequences);

  const errors = targets.sub(steps(allValues));
  const weighted = augment && kind !== "vtrace" ? weighCopies(advantages, logRatios) : advantages;
  const policyLoss = mean(logProbs.mul(weighted)).neg();
  const valueLoss = mean(errors.square());
  const entropyLoss = mean(steps(distribution.entropy(batch.actions))).neg();
  const loss = policyLoss.add(valueLoss.mul(coefs.vfCoef)).add(entropyLoss.mul(coefs.entCoef));
  const approxKl = mean(logRatios.exp().sub(1).sub(logRatios));
  const explainedVariance = tf.sub(1, variance(errors).div(variance(targets).add(1e-8)));
  return { loss, policyLoss, valueLoss, entropyLoss, approxKl, explainedVariance };
}
