import type { Box, Discrete } from "../../core/spaces/index.js";
import { architecture, type NetworkOptions } from "../architecture.js";
import { kwargsOf, type Network, type NetworkSetup } from "../networks.js";
import type { Weights } from "../parameters.js";
import type { PolicyInput } from "../policy.js";
import { tf } from "../../compiler/tf.js";
import { renormOf, type BatchRenormKwargs } from "./batch-renorm.js";
import { perceptron, splitWidths, type ActorCriticWidths, type JudgedActor } from "./parts.js";

export interface CriticKwargs extends NetworkOptions, Partial<BatchRenormKwargs> {
  netArch: ActorCriticWidths;
  nCritics: number;
  nQuantiles?: number;
}

/**
 * Q functions side by side, on one extractor. Given continuous actions, from −1 to 1, each gives
 * `[batch]`, or with `quantileKwargs` `[batch, nQuantiles]`. For discrete ones they take none, and
 * give `[batch, actions]`.
 */
export type Critics = Network<[input: PolicyInput, actions?: tf.Tensor], tf.Tensor[]>;

/** The critics of a `softActor` or a `deterministicActor`. They take `criticOptions`. */
export function critics(
  setup: NetworkSetup,
  options: { readonly policyKwargs: CriticKwargs },
  actor: JudgedActor,
): Critics {
  const kwargs = kwargsOf(setup, options, "nCritics", "criticOptions");
  const { nQuantiles } = kwargs;
  const between = renormOf(kwargs);
  const net = architecture(setup.policyName, setup.observationSpace, { ...kwargs, between }).critic(
    "q",
  );
  const { qf } = splitWidths(kwargs.netArch, actor.defaultWidths);
  const space = setup.actionSpace as Box | Discrete;
  const extractor = net.extractor("critic.");
  const [actionSize, outputs] = space.type === "Box" ? [space.size, nQuantiles ?? 1] : [0, space.n];
  const heads = Array.from({ length: kwargs.nCritics }, (_, i) =>
    perceptron(net, `critic.qf${i}`, extractor.outputSize + actionSize, qf, outputs, !!between),
  );
  const apply = (weights: Weights, input: PolicyInput, actions?: tf.Tensor): tf.Tensor[] => {
    const features = extractor.apply(weights, input.observations);
    if (!actions) return heads.map((head) => head.apply(weights, features));
    const joined = tf.concat([features, actions], 1);
    const values = heads.map((head) => head.apply(weights, joined));
    return nQuantiles ? values : values.map((value) => value.reshape([-1]));
  };
  return {
    parameters: [extractor, ...heads].flatMap((module) => module.parameters),
    apply,
    describe(weights, input): Record<string, tf.Tensor> {
      if (space.type === "Discrete") return { qValues: lowest(apply(weights, input)) };
      const values = apply(weights, input, actor.mode(weights, input));
      if (nQuantiles) {
        const quantiles = tf.addN(values).div(values.length);
        return { value: quantiles.mean(1), quantiles };
      }
      return { value: lowest(values.slice(0, actor.valuedBy)) };
    },
  };
}

/** The most cautious of the critics' estimates. */
export function lowest(values: readonly tf.Tensor[]): tf.Tensor {
  return values.reduce((least, value) => least.minimum(value));
}

/** For each row: the sum of the critics' squared errors, and the mean size of those errors. */
export function criticErrors(
  values: readonly tf.Tensor[],
  targets: tf.Tensor,
): Record<"squared" | "absolute", tf.Tensor> {
  const errors = values.map((value) => value.sub(targets));
  const sum = (terms: tf.Tensor[]): tf.Tensor => terms.reduce((total, term) => total.add(term));
  return {
    squared: sum(errors.map((error) => error.square())),
    absolute: sum(errors.map((error) => error.abs())).div(errors.length),
  };
}
