import {
  SpaceError,
  actorCritic,
  actorCriticOptions,
  defineAlgorithm,
  linear,
  oneHot,
  option,
  policyGradientOptions,
  retrace,
  rmsPropOptions,
  segmentOptions,
  segments,
  stopGradient,
  tf,
} from "../toolkit.js";
import type { GivenOptionsOf, Metrics, Segments, Step } from "../toolkit.js";

/** Keeps ratios and logarithms finite where a probability is 0, as under a mask. */
const EPS = 1e-6;

/** ACER does not offer these options. */
const FOR_BOX_ACTIONS = { logStdInit: 0, fullStd: true, useExpln: false, squashOutput: false };

const options = {
  ...segmentOptions,
  correctionTerm: option.number({
    description: "Where importance weights are truncated, and the bias correction takes over.",
    default: 10,
    exclusiveMinimum: 0,
  }),
  trustRegion: option.boolean({
    description: "Whether steps away from the average policy are limited.",
    default: true,
  }),
  alpha: option.needs(
    option.number({
      description: "The decay rate of the average policy.",
      default: 0.99,
      minimum: 0,
      maximum: 1,
    }),
    option.setting("trustRegion"),
  ),
  delta: option.needs(
    option.number({
      description: "The trust region: how fast the KL divergence from the average policy may grow.",
      default: 1,
      minimum: 0,
    }),
    option.setting("trustRegion"),
  ),
  qCoef: option.number({ description: "The weight of the Q loss.", default: 0.5, minimum: 0 }),
  ...rmsPropOptions,
  learningRate: option.withDefault(segmentOptions.learningRate, linear(7e-4, 0)),
  nSteps: option.withDefault(segmentOptions.nSteps, 20),
  entCoef: option.withDefault(policyGradientOptions.entCoef, 0.01),
  maxGradNorm: option.withDefault(segmentOptions.maxGradNorm, 10),
  policyKwargs: option.group(
    "The network and its optimizer.",
    option.without(
      actorCriticOptions.policyKwargs.properties,
      ...(Object.keys(FOR_BOX_ACTIONS) as (keyof typeof FOR_BOX_ACTIONS)[]),
    ),
  ),
};

/** The options of `ACER`. docs/options.md gives their defaults. */
export type AcerOptions = GivenOptionsOf<typeof options>;

/** Actor-critic with experience replay, for Discrete actions (Wang et al. 2016, arXiv:1611.01224). */
export class ACER extends defineAlgorithm({
  name: "ACER",
  options,
  networks(setup, { policyKwargs }) {
    if (setup.actionSpace.type !== "Discrete") {
      throw new SpaceError(
        `ACER was given the action space ${setup.actionSpace.toString()} but needs a Discrete one. ` +
          `PPO2, A2C and ACKTR take any; for continuous actions with replay, use SAC or TD3.`,
      );
    }
    return {
      policy: actorCritic(setup, { policyKwargs: { ...policyKwargs, ...FOR_BOX_ACTIONS } }, "q"),
    };
  },
  data: segments(),
  optimizer: ({ rmsPropEps }) => ({ optimizer: "rmspropTf", eps: rmsPropEps }),

  update: {
    programs({ compile, variable, parameters }) {
      const own = parameters("policy");
      const averageWeights = variable("average", [own.length], (data) => data.set(own));
      const gradientStep = compile((step) => {
        const { batch, coefs } = step;
        const before = step.read(averageWeights);
        const average = step.options.trustRegion
          ? step.withParameters("policy", before)(batch.input).distribution.describe().probabilities
          : undefined;
        const losses = step.descend("policy", (policy) => {
          const { distribution, qValues } = policy(batch.input);
          const { probabilities } = distribution.describe();
          return acerLoss(
            { ...batch, probabilities, qValues: qValues!, average },
            coefs,
            step.mean,
          );
        });
        const after = step.parameters("policy");
        step.write(averageWeights, after.add(before.sub(after).mul(coefs.alpha)));
        return losses;
      });
      return { step: gradientStep.run };
    },
  },
}) {}

/** Probabilities and Q values are `[rows, actions]`. */
interface AcerBatch extends Omit<Segments, "input" | "weights"> {
  /** π and Q, through which the gradient flows. */
  readonly probabilities: tf.Tensor;
  readonly qValues: tf.Tensor;
  /** Those of the average policy. Without them there is no trust region. */
  readonly average?: tf.Tensor;
}

/** ACER's loss (Wang et al. 2016, arXiv:1611.01224, eq. 9 and algorithm 2). */
export function acerLoss(
  batch: AcerBatch,
  coefs: Record<"correctionTerm" | "qCoef" | "entCoef" | "delta", tf.Tensor>,
  mean: Step["mean"],
): Metrics & { loss: tf.Tensor } {
  const { probabilities, qValues, behavior, average, actions, rewards, discounts } = batch;
  const { correctionTerm, qCoef, entCoef, delta } = coefs;
  const chosen = oneHot(actions, qValues.shape[1]!);
  const taken = (perAction: tf.Tensor): tf.Tensor => perAction.mul(chosen).sum(1);

  const [pi, q] = [probabilities, qValues].map(stopGradient);
  const values = pi.mul(q).sum(1);
  const ratios = pi.div(behavior.add(EPS));
  const targets = retrace({
    rewards,
    discounts,
    qTaken: taken(q).reshape(rewards.shape),
    values: values.reshape(rewards.shape),
    ratios: taken(ratios).reshape(rewards.shape),
  }).flatten();

  const guarded = average ? withinTrustRegion(probabilities, average, delta) : probabilities;
  const logProbs = guarded.add(EPS).log();
  const weights = taken(ratios).minimum(correctionTerm);
  const policyLoss = mean(taken(logProbs).mul(weights.mul(targets.sub(values)))).neg();
  // What truncation cut off is made up in expectation under π, with Q standing in for the targets.
  const cutOff = tf
    .sub(1, correctionTerm.div(ratios.add(EPS)))
    .relu()
    .mul(pi);
  const advantages = q.sub(values.expandDims(1));
  const biasCorrectionLoss = mean(logProbs.mul(cutOff.mul(advantages)).sum(1)).neg();
  const entropyLoss = mean(guarded.mul(logProbs).sum(1));

  const errors = targets.sub(taken(qValues));
  const qLoss = mean(errors.square()).mul(0.5);
  const [unexplained, total] = [errors, targets].map((x) => mean(x.sub(mean(x)).square()));
  const explainedVariance = tf.sub(1, unexplained.div(total.add(EPS)));
  return {
    loss: tf.addN([policyLoss, biasCorrectionLoss, qLoss.mul(qCoef), entropyLoss.mul(entCoef)]),
    ...{ policyLoss, biasCorrectionLoss, qLoss, entropyLoss, explainedVariance },
  };
}

/**
 * Passes π on, and projects what flows back to it. Each row's direction of ascent g becomes the
 * nearest z with k · z ≤ δ, where k is the gradient of KL(average ‖ π) (eqs. 11 and 12).
 */
function withinTrustRegion(pi: tf.Tensor, average: tf.Tensor, delta: tf.Tensor): tf.Tensor {
  const rows = pi.shape[0];
  const klGradient = average.div(stopGradient(pi).add(EPS)).neg();
  return tf.customGrad((_, save) => {
    (save as tf.GradSaveFunc)([klGradient, delta]);
    return {
      value: pi.clone(),
      gradFunc(gradient: tf.Tensor, [k, bound]: tf.Tensor[]) {
        // The loss is a mean, and is descended.
        const g = gradient.mul(-rows);
        const excess = k.mul(g).sum(1, true).sub(bound).relu();
        return g.sub(k.mul(excess.div(k.square().sum(1, true).add(EPS)))).div(-rows);
      },
    };
  })(pi);
}
