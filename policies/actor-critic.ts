import type { Noise } from "../core/acting/noise.js";
import { OptionError } from "../core/errors.js";
import type { Discrete, Space } from "../core/spaces/index.js";
import { actionHead } from "./action-head.js";
import type { ActionHead, ActionHeadOptions } from "./action-head.js";
import { nameActivation } from "./activations.js";
import { architecture } from "./architecture.js";
import type { NetworkOptions, PolicyName } from "./architecture.js";
import { actorCriticCores } from "./cores/actor-critic-cores.js";
import type { ActorCriticCores, SharingOptions } from "./cores/actor-critic-cores.js";
import type { Distribution } from "./distributions/distribution.js";
import { actorCriticExtractors } from "./extractors/actor-critic-extractors.js";
import type { ActorCriticExtractors } from "./extractors/actor-critic-extractors.js";
import type { Layer, ParameterSpec, Weights } from "./parameters.js";
import type { Choices, Decision, Policy, PolicyInput, Spaces } from "./policy.js";
import type { tf } from "../compiler/tf.js";

export type { PolicyName };

export interface ActorCriticOptions extends NetworkOptions, SharingOptions, ActionHeadOptions {
  /** Layer widths: the same for actor and critic, or `{ pi, vf }`. They share no layer. */
  netArch: readonly number[] | { pi?: readonly number[]; vf?: readonly number[] } | null;
  orthoInit: boolean;
  shareFeaturesExtractor: boolean;
  /** For Discrete actions: whether the critic values each action, rather than the observation. */
  qCritic?: boolean;
}

export interface ActorCriticOutput {
  distribution: Distribution;
  /** `[batch]` */
  values: tf.Tensor;
  /** `[batch, actions]`, from a Q critic. `values` is their mean under the policy. */
  qValues?: tf.Tensor;
  /** See `Decision`. */
  state?: tf.Tensor;
}

/**
 * An extractor and any recurrent cores feed two MLPs: the actor's ends in an action head, the
 * critic's in a value.
 */
export class ActorCritic implements Policy {
  readonly observationSpace: Space;
  readonly actionSpace: Space;
  readonly parameters: readonly ParameterSpec[];
  readonly noise: Noise;
  readonly stateSize: number;
  readonly actorStateSize: number | undefined;
  readonly #extractors: ActorCriticExtractors;
  readonly #cores: ActorCriticCores;
  readonly #actor: Layer;
  readonly #critic: Layer;
  readonly #actionHead: ActionHead;
  readonly #valueHead: Layer;
  readonly #hasQCritic: boolean;

  constructor(name: PolicyName, spaces: Spaces, options: ActorCriticOptions) {
    const parts = architecture(name, spaces.observationSpace, options);
    // A CNN ends in a wide dense layer of its own.
    const netArch = options.netArch ?? (parts.kind === "cnn" ? [] : [64, 64]);
    const { pi = [], vf = [] } = "length" in netArch ? { pi: netArch, vf: netArch } : netArch;
    const gain = (value: number): number | undefined => (options.orthoInit ? value : undefined);
    const criticParts = parts.critic(options.qCritic ? "q" : "value");
    const hiddenGain = gain(Math.SQRT2);
    const shared = options.shareFeaturesExtractor;

    this.observationSpace = spaces.observationSpace;
    this.actionSpace = spaces.actionSpace;
    this.#extractors = actorCriticExtractors(parts, criticParts, { shared, gain: hiddenGain });
    this.#cores = actorCriticCores(parts, this.#extractors.actorSize, options);
    const { outputSize, stateSize } = this.#cores;
    if (stateSize > 0 && options.sharedLstm && !shared) {
      throw new OptionError(
        "With sharedLstm the critic reads the actor's features, so shareFeaturesExtractor cannot be false.",
      );
    }
    const criticSize = stateSize > 0 ? outputSize : this.#extractors.criticSize;
    this.#actor = parts.body("mlp_extractor.policy_net", outputSize, pi, hiddenGain);
    this.#critic = criticParts.body("mlp_extractor.value_net", criticSize, vf, hiddenGain);
    // The small gain makes the first policy nearly uniform.
    this.#actionHead = actionHead(this.actionSpace, this.#actor.outputSize, {
      ...options,
      gain: gain(0.01),
      head: parts.head,
      normActions: spaces.normActions,
    });
    this.#hasQCritic = options.qCritic === true;
    this.#valueHead = options.qCritic
      ? criticParts.head(
          "q_net",
          this.#critic.outputSize,
          (this.actionSpace as Discrete).n,
          gain(1),
        )
      : criticParts.head("value_net", this.#critic.outputSize, 1, gain(1));
    this.noise = this.#actionHead.noise;
    this.stateSize = this.#cores.stateSize;
    this.actorStateSize = this.#cores.actorStateSize;
    this.parameters = [
      this.#extractors,
      this.#cores,
      this.#actor,
      this.#critic,
      this.#actionHead,
      this.#valueHead,
    ].flatMap((module) => module.parameters);
  }

  forward(weights: Weights, input: PolicyInput): ActorCriticOutput {
    const { distribution, critic, state } = this.#decide(weights, input);
    const latent = nameActivation("critic", this.#critic.apply(weights, critic));
    const estimates = this.#valueHead.apply(weights, latent);
    if (!this.#hasQCritic) return { distribution, values: estimates.reshape([-1]), state };
    const values = distribution.describe().probabilities.mul(estimates).sum(1);
    return { distribution, values, qValues: estimates, state };
  }

  act(weights: Weights, input: PolicyInput, noise?: tf.Tensor): Decision {
    const { distribution, state } = this.#decide(weights, input);
    return { actions: noise ? distribution.sample(noise) : distribution.mode(), state };
  }

  choices(weights: Weights, input: PolicyInput): Choices {
    return this.#decide(weights, input);
  }

  describe(weights: Weights, input: PolicyInput): Record<string, tf.Tensor> {
    const { distribution, values, qValues } = this.forward(weights, input);
    return { ...distribution.describe(), value: values, ...(qValues && { qValues }) };
  }

  /** All but the critic's MLP, whose input is `critic`. */
  #decide(
    weights: Weights,
    { observations, memory, actionMasks: mask }: PolicyInput,
  ): { distribution: Distribution; critic: tf.Tensor; state?: tf.Tensor } {
    const extracted = this.#extractors.apply(weights, observations);
    const { actor, critic, state } = this.#cores.apply(weights, {
      features: nameActivation("features", extracted.actor),
      criticFeatures: extracted.critic,
      memory,
    });
    const latent = nameActivation("actor", this.#actor.apply(weights, actor));
    return { distribution: this.#actionHead.apply(weights, { latent, mask }), critic, state };
  }
}
