import {
  OptionError,
  actorCritic,
  actorCriticOptions,
  defineAlgorithm,
  hessianVectorProduct,
  option,
  rollout,
  rolloutOptions,
  tf,
  type GivenOptionsOf,
  type OptionsOf,
  type PolicyInput,
  type ProgramSetup,
  type RolloutBatch,
  type RolloutFeed,
  type Situation,
  type Step,
  type UpdateParts,
} from "../toolkit.js";

export const trpoOptions = {
  targetKl: option.number({
    description:
      "The most that an update may move the policy, as a mean KL divergence. For a Box or MultiBinary, of each action.",
    default: 0.01,
    exclusiveMinimum: 0,
  }),
  cgMaxSteps: option.integer({
    description: "Steps of conjugate gradient that find the direction of an update.",
    default: 15,
    minimum: 1,
  }),
  cgDamping: option.number({
    description: "Added to the diagonal of the Fisher matrix.",
    default: 0.1,
    minimum: 0,
  }),
  lineSearchMaxIter: option.integer({
    description: "Step sizes to try. If none will do, the policy stays as it was.",
    default: 10,
    minimum: 1,
  }),
  lineSearchShrinkingFactor: option.needs(
    option.number({
      description: "Each step size that is tried, as a share of the one before.",
      default: 0.8,
      exclusiveMinimum: 0,
      exclusiveMaximum: 1,
    }),
    option.need<{ lineSearchMaxIter: number }>(
      "a lineSearchMaxIter above 1",
      ({ options }) => options.lineSearchMaxIter > 1,
    ),
  ),
  subSamplingFactor: option.needs(
    option.integer({
      description: "The Fisher matrix is measured on one row in so many, which is faster.",
      default: 1,
      minimum: 1,
    }),
    option.need("a policy without memory", ({ policy }) => policy.stateSize === 0),
  ),
  nCriticUpdates: option.integer({
    description: "The critic's passes over each rollout.",
    default: 10,
    minimum: 1,
  }),
  batchSize: option.integer({
    description: "Rows in each of the critic's minibatches.",
    default: 128,
    minimum: 1,
  }),
  normalizeAdvantage: option.boolean({
    description: "Whether the advantages of each rollout are standardised.",
    default: true,
  }),
  ...option.without(rolloutOptions, "maxGradNorm"),
  ...actorCriticOptions,
  learningRate: option.schedule({ description: "The critic's step size.", default: 1e-3 }),
};

/** The options of `TRPO`. docs/options.md gives their defaults. */
export type TrpoOptions = GivenOptionsOf<typeof trpoOptions>;

type Options = OptionsOf<typeof trpoOptions>;
type Nets = { policy: ReturnType<typeof actorCritic> };
type TrpoStep = Step<Options, Nets, RolloutBatch>;

/** Below this squared residual, conjugate gradient has its answer. */
const SOLVED = 1e-10;

/**
 * Trust region policy optimization: the longest natural gradient step that improves the policy and
 * stays within `targetKl` of it (Schulman et al. 2015, arXiv:1502.05477, appendix C).
 */
export class TRPO extends defineAlgorithm({
  name: "TRPO",
  options: trpoOptions,
  networks: (setup, options) => ({ policy: actorCritic(setup, options) }),
  data: rollout({ epochs: "nCriticUpdates" }),
  optimizer: () => ({ optimizer: "adam", eps: 1e-5 }),
  update: { programs: (setup) => trpoUpdate(setup) },
  check: checkTrpo,
}) {}

export function trpoUpdate(setup: ProgramSetup<Options, Nets, RolloutFeed>): UpdateParts {
  const { compile, slot, metrics } = setup;
  const vector = () => slot([setup.parameters("policy").length]);
  // Conjugate gradient solves F·solution = ascent for the actor's parameters.
  const [ascent, solution, residual, direction] = [vector(), vector(), vector(), vector()];
  const [start, isActor] = [vector(), vector()];
  const [startLoss, share, objective, kl, isAccepted] = Array.from({ length: 5 }, () => slot([]));
  const { size } = setup.data.buffer;
  const sampleSize = Math.ceil(size / setup.options().subSamplingFactor);
  const sample = sampleSize < size ? slot([sampleSize]) : undefined;

  const begin = compile((step) => {
    const { write } = step;
    const { loss, gain, gradient, used } = surrogate(step);
    for (const each of [ascent, residual, direction]) write(each, gradient.neg());
    write(solution, tf.zerosLike(gradient));
    write(start, step.parameters("policy"));
    write(isActor, used);
    write(startLoss, loss);
    write(objective, gain);
    write(share, tf.scalar(1));
    if (sample) write(sample, step.uniform(sample.shape, "fisher").mul(size).floor());
  }, "whole");

  const refine = compile((step) => {
    const { read, write } = step;
    const [r, p] = [read(residual), read(direction)];
    const product = fisherProduct(step, p, sample && read(sample)).mul(read(isActor));
    const [before, curvature] = [dot(r, r), dot(p, product)];
    const isSolved = before.less(SOLVED).logicalOr(curvature.lessEqual(0));
    const length = tf.where(isSolved, 0, before.div(curvature));
    const next = r.sub(product.mul(length));
    write(solution, read(solution).add(p.mul(length)));
    write(residual, next);
    write(direction, next.add(p.mul(tf.where(isSolved, 0, dot(next, next).div(before)))));
  }, "whole");

  const attempt = compile((step) => {
    const { read, write, coefs, assign } = step;
    const [old, x] = [read(start), read(solution)];
    // F·x is what the residual has lost, so x·F·x takes no further product.
    const curvature = dot(x, read(ascent).sub(read(residual)));
    const longest = tf.where(curvature.greater(0), coefs.targetKl.mul(2).div(curvature).sqrt(), 0);
    const candidate = old.add(x.mul(longest.mul(read(share))));
    assign("policy", candidate);
    const { loss, gain } = surrogate(step);
    const divergence = klFrom(step, old, step.batch)(candidate);
    const accepts = divergence.less(coefs.targetKl).logicalAnd(loss.less(read(startLoss)));
    assign("policy", tf.where(accepts, candidate, old));
    write(objective, tf.where(accepts, gain, read(objective)));
    write(kl, tf.where(accepts, divergence, 0));
    write(isAccepted, tf.cast(accepts, "float32"));
    write(share, read(share).mul(coefs.lineSearchShrinkingFactor));
  }, "whole");

  const fitCritic = compile(({ batch, read, parameters, descend, assign, mean }) => {
    const held = parameters("policy");
    const { valueLoss } = descend("policy", (policy) => {
      const loss = mean(policy(batch.input).values.sub(batch.returns).square());
      return { loss, valueLoss: loss };
    });
    // Layers that the critic shares with the actor would carry the policy out of its trust region.
    assign("policy", tf.where(read(isActor).greater(0), held, parameters("policy")));
    return { valueLoss };
  });

  async function stepActor(): Promise<void> {
    const { cgMaxSteps, lineSearchMaxIter } = setup.options();
    begin.run();
    for (let i = 0; i < cgMaxSteps; i++) {
      refine.run();
      await setup.pause();
    }
    for (let i = 0; i < lineSearchMaxIter; i++) {
      attempt.run();
      await Promise.all([isAccepted.download(), objective.download(), kl.download()]);
      if (isAccepted.data[0]) break;
    }
    metrics.policyObjective = objective.data[0];
    metrics.klDivergenceLoss = kl.data[0];
    metrics.isLineSearchSuccess = isAccepted.data[0];
  }
  return { before: stepActor, step: fitCritic.run };
}

/** What the policy is expected to gain over the one that played, and the gradient of that as a loss. */
function surrogate({ batch, options, gradient, mean, standardize }: TrpoStep) {
  const advantages = options.normalizeAdvantage ? standardize(batch.advantages) : batch.advantages;
  return gradient("policy", (policy) => {
    const logProbs = policy(batch.input).distribution.logProb(batch.actions);
    const gain = mean(logProbs.sub(batch.oldLogProbs).exp().mul(advantages));
    return { loss: gain.neg(), gain };
  });
}

/** The mean KL divergence from the policy with the `old` parameters, as a function of the new. */
function klFrom(
  { withParameters, mean, policy: { actionSpace } }: TrpoStep,
  old: tf.Tensor,
  { input, weights }: { input: PolicyInput; weights: tf.Tensor },
): (parameters: tf.Tensor) => tf.Tensor {
  const fixed = withParameters("policy", old)(input).distribution;
  // As in sb3-contrib, so that a tuned targetKl means what it did there.
  const size = ["Box", "MultiBinary"].includes(actionSpace.type)
    ? actionSpace.leaves[0].space.size
    : 1;
  return (parameters) =>
    mean(withParameters("policy", parameters)(input).distribution.kl(fixed), weights).div(size);
}

/** The damped Fisher matrix times `vector`, from the rows that `sample` names or else from all. */
function fisherProduct(step: TrpoStep, vector: tf.Tensor, sample?: tf.Tensor): tf.Tensor {
  const pick = (column: tf.Tensor): tf.Tensor =>
    sample ? tf.gather(column, tf.cast(sample, "int32")) : column;
  const { observations, actionMasks, memory } = step.batch.input;
  const input = {
    observations: observations.map(pick),
    actionMasks: actionMasks && pick(actionMasks),
    memory,
  };
  const parameters = step.parameters("policy");
  const kl = klFrom(step, parameters, { input, weights: pick(step.batch.weights) });
  const [product] = hessianVectorProduct([parameters], [vector], () => kl(parameters));
  return product.add(vector.mul(step.coefs.cgDamping));
}

function dot(a: tf.Tensor, b: tf.Tensor): tf.Tensor {
  return a.mul(b).sum();
}

export function checkTrpo({ nSteps, normalizeAdvantage }: Options, { nEnvs }: Situation): void {
  if (!normalizeAdvantage || nSteps * nEnvs > 1) return;
  throw new OptionError(
    "A rollout would have one row (nSteps 1, one env), but normalizeAdvantage needs two or more. " +
      "Make it longer, or turn that off.",
  );
}
