import { OptionError } from "../core/errors.js";
import { inspect } from "../core/inspect.js";
import type { Space } from "../core/spaces/index.js";
import { actionHead } from "./action-head.js";
import type { ActionHead } from "./action-head.js";
import type { Distribution } from "./distributions/distribution.js";
import type { Extractor } from "./extractors/extractor.js";
import { flattenExtractor } from "./extractors/flatten.js";
import { dense, mlp } from "./layers.js";
import type { ActivationName } from "./layers.js";
import type { Layer, ParameterSpec, Weights } from "./parameters.js";
import type { Noise, Policy, PolicyInput, Spaces } from "./policy.js";
import type { tf } from "./tf.js";

export type PolicyName = "MlpPolicy";

export interface ActorCriticOptions {
  /** Layer widths: the same for actor and critic, or `{ pi, vf }`. They share no layer. */
  netArch: readonly number[] | { pi?: readonly number[]; vf?: readonly number[] };
  activation: ActivationName;
  orthoInit: boolean;
  logStdInit: number;
  normalizeImages: boolean;
}

export interface ActorCriticOutput {
  distribution: Distribution;
  /** `[batch]` */
  values: tf.Tensor;
}

/** An extractor feeds two MLPs: the actor's ends in an action head, the critic's in a value. */
export class ActorCritic implements Policy {
  readonly observationSpace: Space;
  readonly actionSpace: Space;
  readonly parameters: readonly ParameterSpec[];
  readonly noise: Noise;
  readonly #extractor: Extractor;
  readonly #actor: Layer;
  readonly #critic: Layer;
  readonly #actionHead: ActionHead;
  readonly #valueHead: Layer;

  constructor(name: PolicyName, spaces: Spaces, options: ActorCriticOptions) {
    if (name !== "MlpPolicy") {
      throw new OptionError(`The policy is ${inspect(name)} but must be "MlpPolicy".`);
    }
    const { netArch, activation, orthoInit, logStdInit } = options;
    const { pi = [], vf = [] } = "length" in netArch ? { pi: netArch, vf: netArch } : netArch;
    const gain = (value: number): number | undefined => (orthoInit ? value : undefined);
    const body = (part: string, widths: readonly number[]): Layer =>
      mlp(`mlp_extractor.${part}`, this.#extractor.outputSize, {
        widths,
        activation,
        gain: gain(Math.SQRT2),
      });

    this.observationSpace = spaces.observationSpace;
    this.actionSpace = spaces.actionSpace;
    this.#extractor = flattenExtractor(this.observationSpace, options.normalizeImages);
    this.#actor = body("policy_net", pi);
    this.#critic = body("value_net", vf);
    // The small gain makes the first policy nearly uniform.
    this.#actionHead = actionHead(this.actionSpace, this.#actor.outputSize, {
      gain: gain(0.01),
      logStdInit,
    });
    this.#valueHead = dense("value_net", this.#critic.outputSize, 1, gain(1));
    this.noise = this.#actionHead.noise;
    const modules = [this.#extractor, this.#actor, this.#critic, this.#actionHead, this.#valueHead];
    this.parameters = modules.flatMap((module) => module.parameters);
  }

  forward(weights: Weights, input: PolicyInput): ActorCriticOutput {
    const features = this.#extractor.apply(weights, input.observations);
    const values = this.#valueHead.apply(weights, this.#critic.apply(weights, features));
    return {
      distribution: this.#distribution(weights, features, input),
      values: values.reshape([-1]),
    };
  }

  act(weights: Weights, input: PolicyInput, noise?: tf.Tensor): tf.Tensor {
    const features = this.#extractor.apply(weights, input.observations);
    const distribution = this.#distribution(weights, features, input);
    return noise ? distribution.sample(noise) : distribution.mode();
  }

  #distribution(weights: Weights, features: tf.Tensor, input: PolicyInput): Distribution {
    const latent = this.#actor.apply(weights, features);
    return this.#actionHead.apply(weights, { latent, mask: input.actionMasks });
  }
}
