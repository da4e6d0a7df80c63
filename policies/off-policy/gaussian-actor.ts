import { normalNoise } from "../../core/acting/noise.js";
import type { Box, Discrete } from "../../core/spaces/index.js";
import { toBounds } from "../distributions/bounded.js";
import { categorical } from "../distributions/categorical.js";
import type { Distribution } from "../distributions/distribution.js";
import { DiagGaussian } from "../distributions/gaussian.js";
import { constant } from "../initializers.js";
import type { ActingNetwork, ActingOutput, NetworkSetup } from "../networks.js";
import { clamp } from "../ops.js";
import type { Weights } from "../parameters.js";
import type { PolicyInput } from "../policy.js";
import type { CriticKwargs } from "./critics.js";
import { deterministicActor } from "./deterministic-actor.js";
import { boundedBox } from "./parts.js";
import type { JudgedActor } from "./parts.js";
import { softActor } from "./soft-actor.js";
import type { SoftActorKwargs } from "./soft-actor.js";

export interface GaussianOutput extends ActingOutput {
  /** Over choices, or over continuous actions from −1 to 1. */
  readonly distribution: Distribution;
}

const LOG_STD = "actor.log_std";
const [LOG_STD_MIN, LOG_STD_MAX] = [-5, 2];
const WIDTHS = [256, 256];

/**
 * An actor to fit to given actions by their likelihood, as in IQL. It takes `criticOptions`. Only the
 * mean of a continuous action is squashed, so one at its bound is no outlier. Discrete ones are `softActor`'s.
 */
export function gaussianActor(
  setup: NetworkSetup,
  { policyKwargs }: { readonly policyKwargs: CriticKwargs },
): ActingNetwork<GaussianOutput> & JudgedActor {
  const { algorithm, actionSpace } = setup;
  if (actionSpace.type === "Discrete") {
    const kwargs = { ...policyKwargs, clipMean: 0 } as SoftActorKwargs;
    const actor = softActor(setup, { policyKwargs: kwargs });
    const apply = (weights: Weights, input: PolicyInput): GaussianOutput => {
      const { logits, features } = actor.apply(weights, input);
      return { distribution: categorical(logits!, [(actionSpace as Discrete).n]), features };
    };
    return { ...actor, apply };
  }
  const advice = "but needs a Box or a Discrete one. PPO2 takes any kind.";
  const box: Box = boundedBox(algorithm, actionSpace, advice);
  const means = deterministicActor(setup, { policyKwargs }, WIDTHS);
  const apply = (weights: Weights, input: PolicyInput): GaussianOutput => {
    const { actions, features } = means.apply(weights, input);
    const logStd = clamp(weights[LOG_STD], LOG_STD_MIN, LOG_STD_MAX);
    return { distribution: new DiagGaussian(actions, logStd), features };
  };
  const spread = { name: LOG_STD, shape: [box.size], initialize: constant(0) };
  return {
    ...means,
    parameters: [...means.parameters, { ...spread, afterDataset: Math.log(0.1) }],
    noise: normalNoise(box.size),
    valuedBy: undefined,
    apply,
    act(weights, input, noise) {
      if (!noise) return means.act(weights, input);
      const sampled = apply(weights, input).distribution.sample(noise);
      return { actions: toBounds(clamp(sampled, -1, 1), box) };
    },
  };
}
