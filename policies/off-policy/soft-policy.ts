import { normalNoise, uniformNoise } from "../../core/acting/noise.js";
import type { Noise } from "../../core/acting/noise.js";
import { OptionError } from "../../core/errors.js";
import type { Box, Discrete, Space } from "../../core/spaces/index.js";
import { architecture } from "../architecture.js";
import type { NetworkOptions, PolicyName } from "../architecture.js";
import { toBounds } from "../distributions/bounded.js";
import { allowedOnly, categorical } from "../distributions/categorical.js";
import { DiagGaussian, SquashedGaussian } from "../distributions/gaussian.js";
import { stateDependentHead } from "../distributions/state-dependent.js";
import type { StateDependentOptions } from "../distributions/state-dependent.js";
import type { Extractor } from "../extractors/extractor.js";
import { constant } from "../initializers.js";
import { dense } from "../layers.js";
import { clamp, logSoftmax } from "../ops.js";
import type { Layer, Module, ParameterSpec, Weights } from "../parameters.js";
import type { Choices, Decision, PolicyInput, Spaces } from "../policy.js";
import type { tf } from "../../compiler/tf.js";
import { critics, lowest } from "./critics.js";
import type { Critics } from "./critics.js";
import { boundedBox, checkFeedForward, listParameters, splitWidths, withTarget } from "./parts.js";
import type { ActorCriticWidths, NetworkPart, OffPolicyNetwork } from "./parts.js";

export interface SoftPolicyOptions extends NetworkOptions, StateDependentOptions {
  netArch: ActorCriticWidths;
  nCritics: number;
  useSde: boolean;
  clipMean: number;
  initialEntCoef: number;
}

/** A distribution over actions from −1 to 1. */
type Squashed = Pick<SquashedGaussian, "sample" | "sampleWithLogProb" | "mode">;

const [LOG_STD_MIN, LOG_STD_MAX] = [-20, 2];

/** SAC's networks: a stochastic actor, its critics, and the logarithm of the entropy's weight. */
export class SoftPolicy implements OffPolicyNetwork<"actor" | "critic" | "entropy"> {
  readonly observationSpace: Space;
  readonly actionSpace: Box | Discrete;
  readonly parameters: readonly ParameterSpec[];
  readonly parts: Record<"actor" | "critic" | "entropy", NetworkPart>;
  readonly actingPart = "actor";
  readonly noise: Noise;
  readonly stateSize = 0;
  readonly critics: Critics;
  readonly #extractor: Extractor;
  readonly #body: Layer;
  /** The means of continuous actions, or the logits of discrete ones. */
  readonly #head: Layer;
  readonly #spread: Spread | undefined;

  constructor(name: PolicyName, spaces: Spaces, options: SoftPolicyOptions) {
    const advice = "but needs a Box or a Discrete one. PPO2 takes any kind.";
    const space =
      spaces.actionSpace.type === "Discrete"
        ? (spaces.actionSpace as Discrete)
        : boundedBox("SAC", spaces.actionSpace, advice);
    if (options.useSde && space.type !== "Box") {
      throw new OptionError(`useSde needs continuous actions, but they are ${space.toString()}.`);
    }
    const net = architecture(name, spaces.observationSpace, options);
    checkFeedForward("SAC", net);
    const { pi, qf } = splitWidths(options.netArch, [256, 256]);
    this.observationSpace = spaces.observationSpace;
    this.actionSpace = space;
    this.#extractor = net.extractor("actor.");
    this.#body = net.body("actor.latent_pi", this.#extractor.outputSize, pi);
    const { outputSize } = this.#body;
    if (space.type === "Box") {
      // SB3 numbers the layer where a clip follows it.
      const isClipped = options.useSde && options.clipMean > 0;
      this.#head = net.head(isClipped ? "actor.mu.0" : "actor.mu", outputSize, space.size);
      this.#spread = options.useSde
        ? stateDependentSpread(outputSize, space.size, options)
        : gaussianSpread(outputSize, space.size);
      this.noise = this.#spread.noise;
    } else {
      this.#head = net.head("actor.action_net", outputSize, space.n);
      this.noise = uniformNoise(space.n);
    }
    this.critics = critics(net, space, qf, options.nCritics);
    const actor = [this.#extractor, this.#body, this.#head, this.#spread];
    const initialize = constant(Math.log(options.initialEntCoef));
    this.parts = {
      actor: { parameters: actor.flatMap((module) => module?.parameters ?? []) },
      critic: withTarget(this.critics.parameters),
      entropy: { parameters: [{ name: "log_ent_coef", shape: [1], initialize }] },
    };
    this.parameters = listParameters(this.parts);
  }

  /** For continuous actions. */
  distribution(weights: Weights, input: PolicyInput): Squashed {
    const latent = this.#latent(weights, input);
    return this.#spread!.apply(weights, { latent, mean: this.#head.apply(weights, latent) });
  }

  /** For discrete actions: `[batch, actions]`. */
  logProbs(weights: Weights, input: PolicyInput): tf.Tensor {
    return logSoftmax(this.#logits(weights, input));
  }

  act(weights: Weights, input: PolicyInput, noise?: tf.Tensor): Decision {
    const space = this.actionSpace;
    const distribution =
      space.type === "Box"
        ? this.distribution(weights, input)
        : this.choices(weights, input).distribution;
    const actions = noise ? distribution.sample(noise) : distribution.mode();
    return { actions: space.type === "Box" ? toBounds(actions, space) : actions };
  }

  choices(weights: Weights, input: PolicyInput): Choices {
    const { n } = this.actionSpace as Discrete;
    return { distribution: categorical(this.#logits(weights, input), [n]) };
  }

  describe(weights: Weights, input: PolicyInput): Record<string, tf.Tensor> {
    if (this.actionSpace.type === "Discrete") {
      const qValues = lowest(this.critics.apply(weights, { input }));
      return { probabilities: this.logProbs(weights, input).exp(), qValues };
    }
    const actions = this.distribution(weights, input).mode();
    const value = lowest(this.critics.apply(weights, { input, actions }));
    return { mean: toBounds(actions, this.actionSpace), value };
  }

  #latent(weights: Weights, input: PolicyInput): tf.Tensor {
    return this.#body.apply(weights, this.#extractor.apply(weights, input.observations));
  }

  #logits(weights: Weights, input: PolicyInput): tf.Tensor {
    return allowedOnly(this.#head.apply(weights, this.#latent(weights, input)), input.actionMasks);
  }
}

/** What turns the means of continuous actions into a distribution. */
interface Spread extends Module<{ latent: tf.Tensor; mean: tf.Tensor }, Squashed> {
  readonly noise: Noise;
}

function gaussianSpread(latentSize: number, actionSize: number): Spread {
  const logStd = dense("actor.log_std", latentSize, actionSize);
  return {
    noise: normalNoise(actionSize),
    parameters: logStd.parameters,
    apply: (weights, { latent, mean }) =>
      new SquashedGaussian(
        new DiagGaussian(mean, clamp(logStd.apply(weights, latent), LOG_STD_MIN, LOG_STD_MAX)),
      ),
  };
}

function stateDependentSpread(
  latentSize: number,
  actionSize: number,
  options: SoftPolicyOptions,
): Spread {
  const { clipMean } = options;
  const head = stateDependentHead("actor.log_std", latentSize, actionSize, {
    ...options,
    learnFeatures: true,
  });
  return {
    noise: head.noise,
    parameters: head.parameters,
    apply(weights, { latent, mean }) {
      const limited = clipMean > 0 ? clamp(mean, -clipMean, clipMean) : mean;
      return new SquashedGaussian(head.apply(weights, { mean: limited, features: latent }));
    },
  };
}
