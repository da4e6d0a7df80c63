import { normalNoise } from "../core/acting/noise.js";
import { OptionError, type Box } from "../core/index.js";
import { tf } from "../compiler/tf.js";
import { actionHead } from "./action-head.js";
import { architecture, type NetworkOptions } from "./architecture.js";
import { toBounds } from "./distributions/bounded.js";
import { constant } from "./initializers.js";
import { dense } from "./layers.js";
import { kwargsOf, type ActingNetwork, type ActingOutput, type NetworkSetup } from "./networks.js";
import { boundedBox, checkFeedForward } from "./off-policy/parts.js";
import type { Weights } from "./parameters.js";
import type { PolicyInput } from "./policy.js";

export interface SearchKwargs extends NetworkOptions {
  netArch: readonly number[] | null;
  withBias: boolean | null;
  squashOutput: boolean | null;
}

/** What a `searchActor` gives for a batch. */
export interface SearchOutput extends ActingOutput {
  /** As in `Decision`. */
  readonly actions: tf.Tensor;
}

/**
 * An MLP that gives one action for any space, and can play each row with weights of its own, as
 * `population()` needs. "LinearPolicy" is one without hidden layers. It takes `searchActorOptions`.
 */
export function searchActor(
  setup: NetworkSetup,
  options: { readonly policyKwargs: SearchKwargs; readonly zeroPolicy: boolean },
): ActingNetwork<SearchOutput> {
  const { algorithm, observationSpace, actionSpace, normActions } = setup;
  const kwargs = kwargsOf(setup, options, "withBias", "searchActorOptions");
  const isLinear = setup.policyName === "LinearPolicy";
  if (isLinear && kwargs.netArch?.length) {
    throw new OptionError(
      `"LinearPolicy" has no hidden layers, so it takes no policyKwargs.netArch. Use "MlpPolicy".`,
    );
  }
  const linear = rowDense(kwargs.withBias ?? !isLinear, options.zeroPolicy);
  const name = isLinear ? "MlpPolicy" : setup.policyName;
  const net = architecture(name, observationSpace, { ...kwargs, linear });
  checkFeedForward(algorithm, net);
  const extractor = net.extractor();
  if (kwargs.custom || extractor.parameters.length > 0) {
    throw new OptionError(
      `${algorithm} was given ${kwargs.custom ? "a custom network" : "a CNN"}, but it searches only ` +
        `"LinearPolicy" and MLPs. Use one of those, or PPO2 with this network.`,
    );
  }
  const widths = kwargs.netArch ?? (isLinear ? [] : [64, 64]);
  const body = net.body("action_net", extractor.outputSize, widths);
  const squashes = kwargs.squashOutput ?? (!isLinear && isBoundedBox(setup));
  const advice = "but policyKwargs.squashOutput needs a Box. Leave that out.";
  const box = squashes ? boundedBox(algorithm, actionSpace, advice) : undefined;
  const head = actionHead(actionSpace, body.outputSize, {
    head: (_, inputs, outputs) => linear(`action_net.${2 * widths.length}`, inputs, outputs),
    ...{ squashOutput: false, normActions: normActions && !box },
    ...{ logStdInit: 0, fullStd: false, useExpln: false },
  });
  // Only the head's likeliest action is wanted, so it needs no deviation to search.
  const logStd = head.parameters.find(({ name }) => name === "log_std");

  const forward = (weights: Weights, { observations, actionMasks: mask }: PolicyInput) => {
    const latent = body.apply(weights, extractor.apply(weights, observations));
    const all = logStd ? { ...weights, log_std: tf.zeros([...logStd.shape]) } : weights;
    return { features: latent, distribution: head.apply(all, { latent, mask }) };
  };
  const apply = (weights: Weights, input: PolicyInput): SearchOutput => {
    const { features, distribution } = forward(weights, input);
    const mode = distribution.mode();
    return { features, actions: box ? toBounds(mode.tanh(), box) : mode };
  };
  const act = (weights: Weights, input: PolicyInput) => ({
    actions: apply(weights, input).actions,
  });
  return {
    parameters: [...body.parameters, ...head.parameters.filter((spec) => spec !== logStd)],
    noise: normalNoise(0),
    stateSize: 0,
    apply,
    act,
    actEach: act,
    choices: (weights, input) => ({ distribution: forward(weights, input).distribution }),
    describe: (weights, input): Record<string, tf.Tensor> =>
      actionSpace.type === "Box" ? { mean: act(weights, input).actions } : {},
  };
}

/** Envs write "no bound" as the largest float too. */
function isBoundedBox({ actionSpace }: NetworkSetup): boolean {
  const { type, low, high } = actionSpace as Box;
  return type === "Box" && low.every((least, i) => high[i] - least < 1e15);
}

/** `dense` whose weight may also be `[batch, inputs, outputs]`, and its bias `[batch, outputs]`. */
function rowDense(withBias: boolean, startsAtZero: boolean): typeof dense {
  return (name, inputSize, outputSize) => {
    const [weight, bias] = dense(name, inputSize, outputSize).parameters.map((spec) =>
      startsAtZero ? { ...spec, initialize: constant(0) } : spec,
    );
    return {
      outputSize,
      parameters: withBias ? [weight, bias] : [weight],
      apply(weights, x) {
        const matrix = weights[weight.name];
        const sums = matrix.rank === 3 ? matrix.mul(x.expandDims(2)).sum(1) : x.matMul(matrix);
        return withBias ? sums.add(weights[bias.name]) : sums;
      },
    };
  };
}
