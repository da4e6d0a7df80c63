import { normalNoise } from "../../core/acting/noise.js";
import { architecture } from "../architecture.js";
import { toBounds } from "../distributions/bounded.js";
import { kwargsOf } from "../networks.js";
import type { ActingNetwork, ActingOutput, NetworkSetup } from "../networks.js";
import type { Weights } from "../parameters.js";
import type { PolicyInput } from "../policy.js";
import type { tf } from "../../compiler/tf.js";
import type { CriticKwargs } from "./critics.js";
import { checkFeedForward, needContinuous, perceptron, splitWidths } from "./parts.js";
import type { JudgedActor } from "./parts.js";

export interface DeterministicOutput extends ActingOutput {
  /** From −1 to 1. */
  readonly actions: tf.Tensor;
}

/** An actor that gives one continuous action, as in DDPG and TD3. It takes `criticOptions`. */
export function deterministicActor(
  setup: NetworkSetup,
  options: { readonly policyKwargs: CriticKwargs },
  widths?: readonly number[],
): ActingNetwork<DeterministicOutput> & JudgedActor {
  const kwargs = kwargsOf(setup, options, "nCritics", "criticOptions");
  const box = needContinuous(setup, "DQN, SAC or PPO2");
  const net = architecture(setup.policyName, setup.observationSpace, kwargs);
  checkFeedForward(setup.algorithm, net);
  const defaultWidths = widths ?? (net.kind === "cnn" ? [256, 256] : [400, 300]);
  const { pi } = splitWidths(kwargs.netArch, defaultWidths);
  const extractor = net.extractor("actor.");
  const mu = perceptron(net, "actor.mu", extractor.outputSize, pi, box.size);
  const apply = (weights: Weights, input: PolicyInput): DeterministicOutput => {
    const features = mu.body.apply(weights, extractor.apply(weights, input.observations));
    return { actions: mu.head.apply(weights, features).tanh(), features };
  };
  const mode = (weights: Weights, input: PolicyInput): tf.Tensor => apply(weights, input).actions;
  return {
    parameters: [...extractor.parameters, ...mu.parameters],
    noise: normalNoise(0),
    stateSize: 0,
    defaultWidths,
    valuedBy: 1,
    apply,
    mode,
    act: (weights, input) => ({ actions: toBounds(mode(weights, input), box) }),
    describe: (weights, input) => ({ mean: toBounds(mode(weights, input), box) }),
  };
}
