import type { tf } from "../../compiler/tf.js";
import { architecture } from "../architecture.js";
import type { Network, NetworkSetup } from "../networks.js";
import type { PolicyInput } from "../policy.js";
import type { CriticKwargs } from "./critics.js";
import { perceptron, splitWidths } from "./parts.js";
import type { JudgedActor } from "./parts.js";

/** The value of a state, `[batch]`, from a network as large as one of the `critics`. */
export function stateValue(
  setup: NetworkSetup,
  { policyKwargs }: { readonly policyKwargs: CriticKwargs },
  actor: JudgedActor,
): Network<[input: PolicyInput], tf.Tensor> {
  const net = architecture(setup.policyName, setup.observationSpace, policyKwargs).critic("q");
  const { qf } = splitWidths(policyKwargs.netArch, actor.defaultWidths);
  const extractor = net.extractor("value.");
  const head = perceptron(net, "value.vf", extractor.outputSize, qf, 1);
  return {
    parameters: [...extractor.parameters, ...head.parameters],
    apply: (weights, { observations }) =>
      head.apply(weights, extractor.apply(weights, observations)).reshape([-1]),
  };
}
