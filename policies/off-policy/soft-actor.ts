import { normalNoise, uniformNoise } from "../../core/acting/noise.js";
import type { Noise } from "../../core/acting/noise.js";
import { OptionError } from "../../core/errors.js";
import type { Discrete } from "../../core/spaces/index.js";
import { architecture } from "../architecture.js";
import { toBounds } from "../distributions/bounded.js";
import { allowedOnly, categorical } from "../distributions/categorical.js";
import { DiagGaussian, SquashedGaussian } from "../distributions/gaussian.js";
import { stateDependentHead } from "../distributions/state-dependent.js";
import type { StateDependentOptions } from "../distributions/state-dependent.js";
import { dense } from "../layers.js";
import { kwargsOf } from "../networks.js";
import type { ActingNetwork, ActingOutput, NetworkSetup } from "../networks.js";
import { clamp, logSoftmax } from "../ops.js";
import type { Module, Weights } from "../parameters.js";
import type { Choices, PolicyInput } from "../policy.js";
import type { tf } from "../../compiler/tf.js";
import { renormOf } from "./batch-renorm.js";
import type { CriticKwargs } from "./critics.js";
import { boundedBox, checkFeedForward, splitWidths } from "./parts.js";
import type { JudgedActor } from "./parts.js";

export interface SoftActorKwargs extends CriticKwargs, StateDependentOptions {
  clipMean: number;
}

/** A distribution over actions from −1 to 1. */
type Squashed = Pick<SquashedGaussian, "sample" | "sampleWithLogProb" | "mode">;

/** It has the one that suits the action space. */
export interface SoftOutput extends ActingOutput {
  /** For continuous actions. */
  readonly distribution?: Squashed;
  /** For discrete ones: `[batch, actions]`. */
  readonly logits?: tf.Tensor;
}

const [LOG_STD_MIN, LOG_STD_MAX] = [-20, 2];
/** About the deviation that has the default target entropy. */
const STD_AFTER_DATASET = 0.1;

/** A stochastic actor for continuous or Discrete actions, as in SAC. It takes `softActorOptions`. */
export function softActor(
  setup: NetworkSetup,
  options: { readonly policyKwargs: SoftActorKwargs; readonly useSde?: boolean },
): ActingNetwork<SoftOutput> & JudgedActor {
  const kwargs = kwargsOf(setup, options, "clipMean", "softActorOptions");
  const { algorithm, actionSpace } = setup;
  const advice = "but needs a Box or a Discrete one. PPO2 takes any kind.";
  const box =
    actionSpace.type === "Discrete" ? undefined : boundedBox(algorithm, actionSpace, advice);
  if (options.useSde && !box) {
    throw new OptionError(
      `useSde needs continuous actions, but they are ${actionSpace.toString()}.`,
    );
  }
  const defaultWidths = [256, 256];
  const { pi } = splitWidths(kwargs.netArch, defaultWidths);
  const between = pi.length > 0 ? renormOf(kwargs) : undefined;
  const net = architecture(setup.policyName, setup.observationSpace, { ...kwargs, between });
  checkFeedForward(algorithm, net);
  const extractor = net.extractor("actor.");
  const body = net.body("actor.latent_pi", extractor.outputSize, pi);
  const size = box?.size ?? (actionSpace as Discrete).n;
  // SB3 numbers the layer where a clip follows it.
  const meanName = options.useSde && kwargs.clipMean > 0 ? "actor.mu.0" : "actor.mu";
  const head = net.head(box ? meanName : "actor.action_net", body.outputSize, size);
  const spread =
    box && (options.useSde ? stateDependentSpread : gaussianSpread)(body.outputSize, size, kwargs);

  const apply = (weights: Weights, input: PolicyInput): SoftOutput => {
    const features = body.apply(weights, extractor.apply(weights, input.observations));
    const scores = head.apply(weights, features);
    return spread
      ? { distribution: spread.apply(weights, { latent: features, mean: scores }), features }
      : { logits: allowedOnly(scores, input.actionMasks), features };
  };
  const choices = (weights: Weights, input: PolicyInput): Choices => ({
    distribution: categorical(apply(weights, input).logits!, [size]),
  });
  const mode = (weights: Weights, input: PolicyInput): tf.Tensor =>
    apply(weights, input).distribution!.mode();
  return {
    parameters: [extractor, body, head, spread].flatMap((module) => module?.parameters ?? []),
    noise: spread?.noise ?? uniformNoise(size),
    stateSize: 0,
    defaultWidths,
    apply,
    choices,
    mode,
    act(weights, input, noise) {
      const distribution = (box ? apply : choices)(weights, input).distribution!;
      const actions = noise ? distribution.sample(noise) : distribution.mode();
      return { actions: box ? toBounds(actions, box) : actions };
    },
    describe: (weights, input): Record<string, tf.Tensor> =>
      box
        ? { mean: toBounds(mode(weights, input), box) }
        : { probabilities: logSoftmax(apply(weights, input).logits!).exp() },
  };
}

/** What turns the means of continuous actions into a distribution. */
interface Spread extends Module<{ latent: tf.Tensor; mean: tf.Tensor }, Squashed> {
  readonly noise: Noise;
}

function gaussianSpread(latentSize: number, actionSize: number): Spread {
  const logStd = dense("actor.log_std", latentSize, actionSize);
  return {
    noise: normalNoise(actionSize),
    parameters: logStd.parameters.map((spec) => ({
      ...spec,
      afterDataset: spec.shape.length === 1 ? Math.log(STD_AFTER_DATASET) : 0,
    })),
    apply: (weights, { latent, mean }) =>
      new SquashedGaussian(
        new DiagGaussian(mean, clamp(logStd.apply(weights, latent), LOG_STD_MIN, LOG_STD_MAX)),
      ),
  };
}

function stateDependentSpread(
  latentSize: number,
  actionSize: number,
  options: SoftActorKwargs,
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
