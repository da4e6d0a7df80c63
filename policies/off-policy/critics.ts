import type { Box, Discrete } from "../../core/spaces/index.js";
import type { Architecture } from "../architecture.js";
import type { Module } from "../parameters.js";
import type { PolicyInput } from "../policy.js";
import { tf } from "../../compiler/tf.js";
import { perceptron } from "./parts.js";

/**
 * Q functions side by side, on one extractor. Given continuous actions, from −1 to 1, each gives
 * `[batch]`. For discrete ones they take none, and give `[batch, actions]`.
 */
export type Critics = Module<{ input: PolicyInput; actions?: tf.Tensor }, tf.Tensor[]>;

export function critics(
  parts: Architecture,
  actionSpace: Box | Discrete,
  widths: readonly number[],
  count: number,
): Critics {
  const net = parts.critic("q");
  const extractor = net.extractor("critic.");
  const [actionSize, outputs] =
    actionSpace.type === "Box" ? [actionSpace.size, 1] : [0, actionSpace.n];
  const heads = Array.from({ length: count }, (_, i) =>
    perceptron(net, `critic.qf${i}`, extractor.outputSize + actionSize, widths, outputs),
  );
  return {
    parameters: [extractor, ...heads].flatMap((module) => module.parameters),
    apply(weights, { input, actions }) {
      const features = extractor.apply(weights, input.observations);
      if (!actions) return heads.map((head) => head.apply(weights, features));
      const joined = tf.concat([features, actions], 1);
      return heads.map((head) => head.apply(weights, joined).reshape([-1]));
    },
  };
}

/** The most cautious of the critics' estimates. */
export function lowest(values: readonly tf.Tensor[]): tf.Tensor {
  return values.reduce((least, value) => least.minimum(value));
}
