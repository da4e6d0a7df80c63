// What SAC, TQC and CrossQ have in common: an actor that maximises entropy as well as value, and the
// weight of that entropy (Haarnoja et al. 2018, arXiv:1812.05905).
import { OptionError, logSoftmax, option, parameter, tf, valuesAt } from "../toolkit.js";
import type {
  Metrics,
  Network,
  NetworkSetup,
  OptionsOf,
  PolicyInput,
  ReplayBatch,
  Schedule,
  SoftOutput,
  Step,
} from "../toolkit.js";
import { offlineLoss, type OfflineStep } from "./offline-loss.js";

const LEARNED_ENT_COEF = option.need(
  'entCoef: "auto"',
  ({ options }) => typeof options.entCoef === "string",
);

const FIRST_VALUE_IS_OPEN = option.need(
  'a new model for "auto_<number>"; later, set the parameter log_ent_coef',
  ({ options, isNew }) =>
    isNew || !(typeof options.entCoef === "string" && options.entCoef !== "auto"),
);

export const entropyOptions = {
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
};

type EntropyOptions = Pick<OptionsOf<typeof entropyOptions>, keyof typeof entropyOptions>;
type SoftNetworks = { actor: Network<[PolicyInput], SoftOutput>; entropy: Network<[], tf.Tensor> };
type SoftStep = Step<EntropyOptions, SoftNetworks, ReplayBatch>;

/** `[rows]` for continuous actions. For discrete ones it is given none, and gives `[rows, actions]`. */
type ValueOf = (actions?: tf.Tensor) => tf.Tensor;

/** A share of the uniform policy's entropy. Near 1, the weight grows until the policy is uniform. */
const DISCRETE_TARGET_SHARE = 0.5;

/** Small, or the bonus would drown the rewards and blur what has been learned. It can rise again. */
const ENT_COEF_AFTER_DATASET = 1e-3;

/** The logarithm of the entropy's weight, as a network. */
export function logEntCoef(
  { algorithm, normReward }: NetworkSetup,
  { entCoef }: EntropyOptions,
): SoftNetworks["entropy"] {
  const isGiven = typeof entCoef === "string" && entCoef !== "auto";
  // Normalised rewards are small, and a weight of 1 would drown them for many thousands of steps.
  const usual = normReward ? 0.1 : 1;
  const first = isGiven ? Number(entCoef.slice("auto_".length)) : usual;
  const afterDataset = isGiven ? undefined : Math.log(ENT_COEF_AFTER_DATASET);
  if (first > 0 && first < Infinity)
    return parameter("log_ent_coef", [1], Math.log(first), { afterDataset });
  throw new OptionError(
    `${algorithm}'s entCoef is ${JSON.stringify(entCoef)}, but "auto_" must be followed by a number above 0.`,
  );
}

/** The entropy's weight now, given or learned. */
export function entCoefOf({ coefs, networks }: SoftStep): tf.Tensor {
  return coefs.entCoef ?? networks.entropy().exp();
}

/** What continuous actions are sampled with. gSDE draws one matrix, and keeps any `earlier` one. */
export function drawNoise(step: SoftStep, earlier?: tf.Tensor): tf.Tensor | undefined {
  const { actionSpace, noise } = step.policy;
  if (actionSpace.type === "Discrete") return undefined;
  if (noise.isHeld) return earlier ?? step.normal([1, noise.size]);
  return step.normal([step.batch.rewards.size, noise.size]);
}

/**
 * Under the actor's distribution, the expected value and the expected log-probability. Continuous
 * actions take one sample for it, and discrete ones the sum (Christodoulou 2019, arXiv:1910.07207).
 */
export function expectations(
  { distribution, logits }: SoftOutput,
  noise: tf.Tensor | undefined,
  valueOf: ValueOf,
): Record<"values" | "logProb", tf.Tensor> {
  if (distribution) {
    const { actions, logProb } = distribution.sampleWithLogProb(noise!);
    return { values: valueOf(actions), logProb };
  }
  const logProbs = logSoftmax(logits!);
  const expected = (terms: tf.Tensor): tf.Tensor => logProbs.exp().mul(terms).sum(1);
  return { values: expected(valueOf()), logProb: expected(logProbs) };
}

/** A step of the actor (eq. 9) and, if it is learned, of the entropy's weight (eq. 18). */
export function actorStep(step: SoftStep, noise: tf.Tensor | undefined, valueOf: ValueOf): Metrics {
  const { batch, coefs, descend, mean } = step;
  const entCoef = entCoefOf(step);
  // Priorities weigh only the critics' errors.
  const evenly = batch.weights.sign();
  const { loss: actorLoss, logProb } = descend("actor", (actor) => {
    const output = actor(batch.input);
    const { values, logProb } = expectations(output, noise, valueOf);
    const own = mean(logProb.mul(entCoef).sub(values), evenly);
    if (!batch.isOffline) return { loss: own, logProb };
    const cloning =
      output.distribution?.mode().sub(batch.actions).square() ??
      valuesAt(logSoftmax(output.logits!), batch.actions).neg();
    return { loss: offlineLoss(step as SoftStep & OfflineStep, { own, values, cloning }), logProb };
  });
  if (coefs.entCoef) return { actorLoss, entCoef };

  const shortfall = mean(logProb.add(targetEntropy(step)), evenly);
  const { loss: entCoefLoss } = descend("entropy", (logEntCoef) => ({
    loss: logEntCoef().sum().mul(shortfall).neg(),
  }));
  return { actorLoss, entCoef, entCoefLoss };
}

function targetEntropy({ options, policy, batch }: SoftStep): tf.Tensor | number {
  const { actionSpace, noise } = policy;
  if (options.targetEntropy !== "auto") return options.targetEntropy;
  if (actionSpace.type === "Box") return -actionSpace.leaves[0].space.size;
  return tf.log(batch.input.actionMasks?.sum(1) ?? noise.size).mul(DISCRETE_TARGET_SHARE);
}
