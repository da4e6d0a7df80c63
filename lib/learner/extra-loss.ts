import { actionSize } from "../../core/acting/env-actions.js";
import { OptionError } from "../../core/errors.js";
import { custom, needs, schedule } from "../../core/options/index.js";
import type { tf } from "../../compiler/tf.js";
import type { NetworkBuilder } from "../../policies/custom/builder.js";
import type { ObservationTensors } from "../../policies/custom/observation.js";
import type { ActingNetwork, ActingOutput } from "../../policies/networks.js";
import { stopGradient } from "../../policies/ops.js";
import type { ParameterSpec, Weights } from "../../policies/parameters.js";
import type { Policy, PolicyInput } from "../../policies/policy.js";
import type { Rows } from "../data/data-source.js";
import type { ReplayBatch } from "../data/replay/replay-batch.js";
import { need } from "../model/option-needs.js";
import {
  builderFor,
  declaredParameters,
  exampleInput,
  resolverOf,
} from "../networks/coded-layers.js";
import type { Resolve } from "../networks/coded-layers.js";
import { weightedMean } from "./row-weights.js";
import { checkLoss, strictly } from "./mistakes.js";
import { withGradients } from "../../compiler/gradients.js";

/** The name of its layers among a model's networks, and the beginning of their parameters' names. */
export const EXTRA_LOSS = "extraLoss";
export const EXTRA_PREFIX = "extra_loss.";

/** What an `extraLoss` can see. Each tensor has a row for each of the batch's. */
export interface ExtraLossInput {
  /** `[rows, size]`: the last hidden layer of the network that acts. The gradient flows back through it. */
  readonly features: tf.Tensor;
  readonly batch: {
    /** Encoded as for a custom network. */
    readonly observations: ObservationTensors;
    /** What each action led to, also where an episode ended. */
    readonly nextObservations: ObservationTensors;
    /** `[rows, action size]`, as the network has them: choices count from 0. */
    readonly actions: tf.Tensor;
    readonly rewards: tf.Tensor;
    /** The discounted return, completed by the model's own values. */
    readonly returns: tf.Tensor;
    readonly weights: tf.Tensor;
  };
  /** The mean over the rows, by their weights. */
  readonly mean: (rows: tf.Tensor) => tf.Tensor;
}

/** Gives a scalar that is added to the loss of the network that acts. `net` builds layers of its own. */
export type ExtraLoss = (
  input: ExtraLossInput,
  net: NetworkBuilder,
) => { loss: tf.Tensor; metrics?: Readonly<Record<string, tf.Tensor>> };

export const extraLossOptions = {
  extraLoss: custom<ExtraLoss | null>({
    description: "A loss of your own that is added to the policy's, such as an auxiliary task.",
    default: null,
    title: "a function, ({ features, batch }, net) => ({ loss })",
    accepts: (value) => typeof value === "function",
    orFunction: true,
  }),
  extraLossLearningRate: needs(
    schedule({ description: "Replaces learningRate for the layers of extraLoss.", default: null }),
    need("an extraLoss with layers", ({ policy }) => EXTRA_LOSS in policy.networks),
  ),
};

interface Surroundings {
  readonly policy: Policy;
  readonly options: Readonly<Record<string, unknown>>;
  /** What the acting network gave in the loss. */
  readonly output: ActingOutput | undefined;
  readonly batch: Rows;
  /** Those of the whole model. */
  readonly weights: () => Weights;
}

/** Inside a gradient step: calls the user's function with its `own` weights. */
export function runExtraLoss(
  extraLoss: ExtraLoss,
  own: Weights,
  around: Surroundings,
): ReturnType<ExtraLoss> {
  return call(extraLoss, resolverOf("extraLoss", own), around);
}

/** The parameters that it declares. This also finds its mistakes before training starts. */
export function extraLossParameters(
  extraLoss: ExtraLoss,
  policy: Policy,
  options: Surroundings["options"],
): ParameterSpec[] {
  return declaredParameters((zeros, resolve) => {
    const input = exampleInput(policy, zeros);
    const [rows] = input.observations[0].shape;
    const acting = policy.networks[policy.actingName] as ActingNetwork;
    const weights = Object.fromEntries(
      acting.parameters.map(({ name, shape }) => [name, zeros(shape)]),
    );
    const [rewards, returns, rowWeights] = [0, 1, 2].map(() => zeros([rows]));
    const actions = zeros([rows, actionSize(policy.actionSpace)]);
    const batch = { input, nextInput: input, actions, rewards, returns, weights: rowWeights };
    const output = { features: zeros(acting.apply(weights, input).features.shape) };
    let hasLayers = false;
    const noting: Resolve = (spec) => ((hasLayers = true), resolve(spec));
    const around = { policy, options, batch, output, weights: () => weights };
    const { isUsed } = withGradients([output.features], () => call(extraLoss, noting, around));
    if (isUsed[0] || hasLayers) return;
    throw new OptionError(
      "The extraLoss depends on neither the features nor layers of its own, so it would change nothing.",
    );
  });
}

function call(extraLoss: ExtraLoss, resolve: Resolve, around: Surroundings): ReturnType<ExtraLoss> {
  const { policy, options, output } = around;
  const batch = around.batch as ReplayBatch & { readonly returns?: tf.Tensor };
  if (!output?.features || !("nextInput" in batch)) {
    throw new OptionError(
      "extraLoss needs a network that gives features, and data from rollout() or replay().",
    );
  }
  const { weights, actions } = batch;
  const builder = (input: PolicyInput) => builderFor(policy, options, input, EXTRA_PREFIX, resolve);
  const { net, observation } = builder(batch.input);
  const seen = {
    observations: observation,
    actions,
    weights,
    // A rollout stores these only if they are asked for.
    get nextObservations() {
      return builder(batch.nextInput).observation;
    },
    get rewards() {
      return batch.rewards;
    },
    get returns() {
      return batch.returns ?? bootstrappedReturns(batch, around);
    },
  };
  // A sequence has further steps, in which its returns end.
  const features = output.features.slice(0, weights.size);
  const strict = strictly(
    "extraLoss's batch",
    Object.keys(seen),
    (name) => seen[name as keyof typeof seen],
  );
  const mean = (rows: tf.Tensor): tf.Tensor => weightedMean(rows, weights);
  return checkLoss("extraLoss", extraLoss({ features, batch: strict as typeof seen, mean }, net));
}

function bootstrappedReturns(batch: ReplayBatch, { policy, weights }: Surroundings): tf.Tensor {
  const { value } = batch.next((input) => {
    const { value, probabilities, qValues } = policy.describe(weights(), input);
    return {
      value: value ?? probabilities.mul(qValues).sum(1),
      state: policy.act(weights(), input).state,
    };
  });
  return stopGradient(batch.rewards.add(batch.discounts.mul(value)));
}
