import { OptionError, type Discrete } from "../core/index.js";
import { actionHead, type ActionHeadOptions } from "./action-head.js";
import { nameActivation } from "./activations.js";
import { architecture, type Architecture, type NetworkOptions } from "./architecture.js";
import { actorCriticCores, type SharingOptions } from "./cores/actor-critic-cores.js";
import type { Distribution } from "./distributions/distribution.js";
import { actorCriticExtractors } from "./extractors/actor-critic-extractors.js";
import { kwargsOf, type ActingNetwork, type ActingOutput, type NetworkSetup } from "./networks.js";
import type { Weights } from "./parameters.js";
import type { Acting, PolicyInput } from "./policy.js";
import type { tf } from "../compiler/tf.js";

export interface ActorKwargs extends NetworkOptions, ActionHeadOptions {
  /** Layer widths: the same for actor and critic, or `{ pi, vf }`. They share no layer. */
  netArch: readonly number[] | { pi?: readonly number[]; vf?: readonly number[] } | null;
  orthoInit: boolean;
}

export interface ActorCriticKwargs extends ActorKwargs, SharingOptions {
  shareFeaturesExtractor: boolean;
}

type Options<Kwargs> = { readonly policyKwargs: Kwargs; readonly useSde?: boolean };

export interface ActorOutput extends ActingOutput {
  readonly distribution: Distribution;
}

/** What an `actorCritic` network gives for a batch. */
export interface ActorCriticOutput extends ActorOutput {
  /** `[batch]` */
  readonly values: tf.Tensor;
  /** `[batch, actions]`, from a critic of actions. `values` is their mean under the policy. */
  readonly qValues?: tf.Tensor;
}

/** A stochastic policy for any action space, without a critic. It takes `actorOptions`. */
export function actor(
  setup: NetworkSetup,
  options: Options<ActorKwargs>,
): ActingNetwork<ActorOutput> {
  const kwargs = kwargsOf(setup, options, "orthoInit", "actorOptions");
  const parts = architecture(setup.policyName, setup.observationSpace, kwargs);
  const extractor = parts.extractor("", gainOf(kwargs, Math.SQRT2));
  const core = parts.core("lstm_actor", extractor.outputSize);
  const top = actorTop(setup, options, parts, (core ?? extractor).outputSize);
  const apply = (weights: Weights, input: PolicyInput): ActorOutput => {
    const features = nameActivation("features", extractor.apply(weights, input.observations));
    const recurred = core?.apply(weights, { features, memory: input.memory! });
    return { ...top.apply(weights, recurred?.features ?? features, input), state: recurred?.state };
  };
  return {
    ...sampling(apply, apply),
    parameters: [extractor, core, top.body, top.head].flatMap((part) => part?.parameters ?? []),
    noise: top.head.noise,
    stateSize: core?.stateSize ?? 0,
    apply,
    describe: (weights, input) => apply(weights, input).distribution.describe(),
  };
}

/**
 * An extractor and any recurrent cores feed two MLPs: the actor's ends in an action head, the
 * critic's in a value, or in one for each of some Discrete actions. It takes `actorCriticOptions`.
 */
export function actorCritic(
  setup: NetworkSetup,
  options: Options<ActorCriticKwargs>,
  criticKind: "value" | "q" = "value",
): ActingNetwork<ActorCriticOutput> {
  const kwargs = kwargsOf(setup, options, "sharedLstm", "actorCriticOptions");
  const parts = architecture(setup.policyName, setup.observationSpace, kwargs);
  const criticParts = parts.critic(criticKind);
  const gain = gainOf(kwargs, Math.SQRT2);
  const shared = kwargs.shareFeaturesExtractor;
  const extractors = actorCriticExtractors(parts, criticParts, { shared, gain });
  const cores = actorCriticCores(parts, extractors.actorSize, kwargs);
  const { outputSize, stateSize, actorStateSize } = cores;
  if (stateSize > 0 && kwargs.sharedLstm && !shared) {
    throw new OptionError(
      "With sharedLstm the critic reads the actor's features, so shareFeaturesExtractor cannot be false.",
    );
  }
  const top = actorTop(setup, options, parts, outputSize);
  const criticSize = stateSize > 0 ? outputSize : extractors.criticSize;
  const { vf } = widthsOf(kwargs, parts);
  const critic = criticParts.body("mlp_extractor.value_net", criticSize, vf, gain);
  const estimates = criticKind === "q" ? (setup.actionSpace as Discrete).n : 1;
  const valueHead = criticParts.head(
    `${criticKind}_net`,
    critic.outputSize,
    estimates,
    gainOf(kwargs, 1),
  );

  /** All but the critic's MLP. */
  const decide = (weights: Weights, input: PolicyInput): ActorOutput & { forCritic: tf.Tensor } => {
    const extracted = extractors.apply(weights, input.observations);
    const { actor, critic, state } = cores.apply(weights, {
      features: nameActivation("features", extracted.actor),
      criticFeatures: extracted.critic,
      memory: input.memory,
    });
    return { ...top.apply(weights, actor, input), forCritic: critic, state };
  };
  const apply = (weights: Weights, input: PolicyInput): ActorCriticOutput => {
    const { forCritic, ...output } = decide(weights, input);
    const latent = nameActivation("critic", critic.apply(weights, forCritic));
    const estimates = valueHead.apply(weights, latent);
    if (criticKind === "value") return { ...output, values: estimates.reshape([-1]) };
    const values = output.distribution.describe().probabilities.mul(estimates).sum(1);
    return { ...output, values, qValues: estimates };
  };
  const modules = [extractors, cores, top.body, critic, top.head, valueHead];
  return {
    ...sampling(decide, apply),
    parameters: modules.flatMap((module) => module.parameters),
    noise: top.head.noise,
    stateSize,
    actorStateSize,
    apply,
    describe(weights, input) {
      const { distribution, values, qValues } = apply(weights, input);
      return { ...distribution.describe(), value: values, ...(qValues && { qValues }) };
    },
  };
}

/** The actor's MLP and its action head. */
function actorTop(
  { actionSpace, normActions }: NetworkSetup,
  { policyKwargs: kwargs, useSde }: Options<ActorKwargs>,
  parts: Architecture,
  inputSize: number,
) {
  const { pi } = widthsOf(kwargs, parts);
  const body = parts.body("mlp_extractor.policy_net", inputSize, pi, gainOf(kwargs, Math.SQRT2));
  // The small gain makes the first policy nearly uniform.
  const settings = { ...kwargs, useSde, normActions, gain: gainOf(kwargs, 0.01), head: parts.head };
  const head = actionHead(actionSpace, body.outputSize, settings);
  const apply = (
    weights: Weights,
    x: tf.Tensor,
    { actionMasks: mask }: PolicyInput,
  ): ActorOutput => {
    const features = nameActivation("actor", body.apply(weights, x));
    return { distribution: head.apply(weights, { latent: features, mask }), features };
  };
  return { body, head, apply };
}

function sampling(
  decide: (weights: Weights, input: PolicyInput) => ActorOutput,
  apply: (weights: Weights, input: PolicyInput) => ActorOutput & { values?: tf.Tensor },
): Pick<Acting, "act" | "collect" | "choices"> {
  return {
    act(weights, input, noise) {
      const { distribution, state } = decide(weights, input);
      return { actions: noise ? distribution.sample(noise) : distribution.mode(), state };
    },
    collect(weights, input, noise) {
      const { distribution, values, state } = apply(weights, input);
      const actions = distribution.sample(noise);
      return { actions, logProbs: distribution.logProb(actions), values, state };
    },
    choices: decide,
  };
}

function widthsOf(
  { netArch }: ActorKwargs,
  { kind }: Architecture,
): Record<"pi" | "vf", readonly number[]> {
  // A CNN ends in a wide dense layer of its own.
  const widths = netArch ?? (kind === "cnn" ? [] : [64, 64]);
  const { pi = [], vf = [] } = "length" in widths ? { pi: widths, vf: widths } : widths;
  return { pi, vf };
}

function gainOf({ orthoInit }: ActorKwargs, gain: number): number | undefined {
  return orthoInit ? gain : undefined;
}
