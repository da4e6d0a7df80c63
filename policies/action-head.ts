import { SpaceError } from "../core/errors.js";
import type { Space } from "../core/spaces/index.js";
import { Bernoulli } from "./distributions/bernoulli.js";
import { categorical } from "./distributions/categorical.js";
import type { Distribution } from "./distributions/distribution.js";
import { DiagGaussian } from "./distributions/gaussian.js";
import { constant } from "./initializers.js";
import { dense } from "./layers.js";
import type { Module } from "./parameters.js";
import { normalNoise, uniformNoise } from "./policy.js";
import type { Noise } from "./policy.js";
import type { tf } from "./tf.js";

/** Turns the actor's last features into a distribution over an action space. */
export interface ActionHead extends Module<{ latent: tf.Tensor; mask?: tf.Tensor }, Distribution> {
  readonly noise: Noise;
}

export interface ActionHeadOptions {
  /** See `dense`. */
  gain?: number;
  logStdInit: number;
}

export function actionHead(
  space: Space,
  inputSize: number,
  options: ActionHeadOptions,
): ActionHead {
  const [{ path, space: leaf }] = space.leaves;
  if (path !== "") {
    throw new SpaceError(
      `The action space is ${space.toString()}, but this policy needs a Discrete, MultiDiscrete, ` +
        `MultiBinary or Box one. Join the parts into one of those.`,
    );
  }
  if (leaf.type === "Box") {
    const mean = dense("action_net", inputSize, leaf.size, options.gain);
    const logStd = {
      name: "log_std",
      shape: [leaf.size],
      initialize: constant(options.logStdInit),
    };
    return {
      noise: normalNoise(leaf.size),
      parameters: [...mean.parameters, logStd],
      apply: (weights, { latent }) =>
        new DiagGaussian(mean.apply(weights, latent), weights[logStd.name]),
    };
  }
  const nvec = leaf.type === "MultiDiscrete" ? leaf.nvec : [leaf.n];
  const width = nvec.reduce((sum, n) => sum + n);
  const net = dense("action_net", inputSize, width, options.gain);
  return {
    noise: uniformNoise(width),
    parameters: net.parameters,
    apply(weights, { latent, mask }) {
      const logits = net.apply(weights, latent);
      return leaf.type === "MultiBinary"
        ? new Bernoulli(logits, mask)
        : categorical(logits, nvec, mask);
    },
  };
}
