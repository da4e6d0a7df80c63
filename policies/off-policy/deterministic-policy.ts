import type { Box, Space } from "../../core/spaces/index.js";
import { architecture } from "../architecture.js";
import type { NetworkOptions, PolicyName } from "../architecture.js";
import { toBounds } from "../distributions/bounded.js";
import type { Extractor } from "../extractors/extractor.js";
import type { Layer, ParameterSpec, Weights } from "../parameters.js";
import { normalNoise } from "../../core/acting/noise.js";
import type { Decision, PolicyInput, Spaces } from "../policy.js";
import type { tf } from "../../compiler/tf.js";
import { critics } from "./critics.js";
import type { Critics } from "./critics.js";
import {
  boundedBox,
  checkFeedForward,
  listParameters,
  perceptron,
  splitWidths,
  withTarget,
} from "./parts.js";
import type { ActorCriticWidths, NetworkPart, OffPolicyNetwork } from "./parts.js";

export interface DeterministicPolicyOptions extends NetworkOptions {
  netArch: ActorCriticWidths;
  nCritics: number;
}

/** The networks of DDPG and TD3: an actor that gives one action, and its critics. */
export class DeterministicPolicy implements OffPolicyNetwork<"actor" | "critic"> {
  readonly observationSpace: Space;
  readonly actionSpace: Box;
  readonly parameters: readonly ParameterSpec[];
  readonly parts: Record<"actor" | "critic", NetworkPart>;
  readonly actingPart = "actor";
  readonly noise = normalNoise(0);
  readonly stateSize = 0;
  readonly critics: Critics;
  readonly #extractor: Extractor;
  readonly #actor: Layer;

  constructor(
    algorithm: string,
    name: PolicyName,
    spaces: Spaces,
    options: DeterministicPolicyOptions,
  ) {
    const advice = "but needs a Box. For discrete actions, use DQN, SAC or PPO2.";
    const box = boundedBox(algorithm, spaces.actionSpace, advice);
    const net = architecture(name, spaces.observationSpace, options);
    checkFeedForward(algorithm, net);
    const { pi, qf } = splitWidths(options.netArch, net.kind === "cnn" ? [256, 256] : [400, 300]);
    this.observationSpace = spaces.observationSpace;
    this.actionSpace = box;
    this.#extractor = net.extractor("actor.");
    this.#actor = perceptron(net, "actor.mu", this.#extractor.outputSize, pi, box.size);
    this.critics = critics(net, box, qf, options.nCritics);
    this.parts = {
      actor: withTarget([...this.#extractor.parameters, ...this.#actor.parameters]),
      critic: withTarget(this.critics.parameters),
    };
    this.parameters = listParameters(this.parts);
  }

  /** From −1 to 1. */
  actions(weights: Weights, input: PolicyInput): tf.Tensor {
    return this.#actor.apply(weights, this.#extractor.apply(weights, input.observations)).tanh();
  }

  act(weights: Weights, input: PolicyInput): Decision {
    return { actions: toBounds(this.actions(weights, input), this.actionSpace) };
  }

  describe(weights: Weights, input: PolicyInput): Record<string, tf.Tensor> {
    const actions = this.actions(weights, input);
    const [value] = this.critics.apply(weights, { input, actions });
    return { mean: toBounds(actions, this.actionSpace), value };
  }
}
