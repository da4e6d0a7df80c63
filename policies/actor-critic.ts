import type { Space } from "../core/spaces/index.js";
import { actionHead } from "./action-head.js";
import type { ActionHead, ActionHeadOptions } from "./action-head.js";
import { nameActivation } from "./activations.js";
import { architecture } from "./architecture.js";
import type { NetworkOptions, PolicyName } from "./architecture.js";
import { actorCriticCores } from "./cores/actor-critic-cores.js";
import type { ActorCriticCores, SharingOptions } from "./cores/actor-critic-cores.js";
import type { Distribution } from "./distributions/distribution.js";
import type { Extractor } from "./extractors/extractor.js";
import { dense } from "./layers.js";
import type { Layer, ParameterSpec, Weights } from "./parameters.js";
import type { Decision, Noise, Policy, PolicyInput, Spaces } from "./policy.js";
import type { tf } from "./tf.js";

export type { PolicyName };

export interface ActorCriticOptions extends NetworkOptions, SharingOptions, ActionHeadOptions {
  /** Layer widths: the same for actor and critic, or `{ pi, vf }`. They share no layer. */
  netArch: readonly number[] | { pi?: readonly number[]; vf?: readonly number[] } | null;
  orthoInit: boolean;
}

export interface ActorCriticOutput {
  distribution: Distribution;
  /** `[batch]` */
  values: tf.Tensor;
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
  readonly #extractor: Extractor;
  readonly #cores: ActorCriticCores;
  readonly #actor: Layer;
  readonly #critic: Layer;
  readonly #actionHead: ActionHead;
  readonly #valueHead: Layer;

  constructor(name: PolicyName, spaces: Spaces, options: ActorCriticOptions) {
    const parts = architecture(name, spaces.observationSpace, options);
    // A CNN ends in a wide dense layer of its own.
    const netArch = options.netArch ?? (parts.kind === "cnn" ? [] : [64, 64]);
    const { pi = [], vf = [] } = "length" in netArch ? { pi: netArch, vf: netArch } : netArch;
    const gain = (value: number): number | undefined => (options.orthoInit ? value : undefined);
    const body = (part: string, widths: readonly number[]): Layer =>
      parts.body(`mlp_extractor.${part}`, this.#cores.outputSize, widths, gain(Math.SQRT2));

    this.observationSpace = spaces.observationSpace;
    this.actionSpace = spaces.actionSpace;
    this.#extractor = parts.extractor();
    this.#cores = actorCriticCores(parts, this.#extractor.outputSize, options);
    this.#actor = body("policy_net", pi);
    this.#critic = body("value_net", vf);
    // The small gain makes the first policy nearly uniform.
    this.#actionHead = actionHead(this.actionSpace, this.#actor.outputSize, {
      ...options,
      gain: gain(0.01),
    });
    this.#valueHead = dense("value_net", this.#critic.outputSize, 1, gain(1));
    this.noise = this.#actionHead.noise;
    this.stateSize = this.#cores.stateSize;
    this.parameters = [
      this.#extractor,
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
    return { distribution, values: this.#valueHead.apply(weights, latent).reshape([-1]), state };
  }

  act(weights: Weights, input: PolicyInput, noise?: tf.Tensor): Decision {
    const { distribution, state } = this.#decide(weights, input);
    return { actions: noise ? distribution.sample(noise) : distribution.mode(), state };
  }

  describe(weights: Weights, input: PolicyInput): Record<string, tf.Tensor> {
    const { distribution, values } = this.forward(weights, input);
    return { ...distribution.describe(), value: values };
  }

  /** All but the critic's MLP, whose input is `critic`. */
  #decide(
    weights: Weights,
    { observations, memory, actionMasks: mask }: PolicyInput,
  ): { distribution: Distribution; critic: tf.Tensor; state?: tf.Tensor } {
    const features = nameActivation("features", this.#extractor.apply(weights, observations));
    const { actor, critic, state } = this.#cores.apply(weights, { features, memory });
    const latent = nameActivation("actor", this.#actor.apply(weights, actor));
    return { distribution: this.#actionHead.apply(weights, { latent, mask }), critic, state };
  }
}
