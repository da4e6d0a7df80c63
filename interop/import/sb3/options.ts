import { FormatError, isRecord, withoutUndefined } from "../../../core/index.js";
import { without } from "../../../core/options/index.js";
import { PyObject, nameOf } from "../../../host/python/values.js";
import { argumentsIn, counterpart, inCamelCase, type Arguments } from "./arguments.js";

const ACTIVATIONS = {
  Tanh: "tanh",
  ReLU: "relu",
  LeakyReLU: "leakyRelu",
  ELU: "elu",
  GELU: "gelu",
  SiLU: "silu",
  Sigmoid: "sigmoid",
};
const EXTRACTORS = { FlattenExtractor: "Mlp", NatureCNN: "Cnn", CombinedExtractor: "MultiInput" };
const OPTIMIZERS = {
  Adam: "adam",
  AdamW: "adamw",
  RMSprop: "rmsprop",
  RMSpropTFLike: "rmspropTf",
  SGD: "sgd",
};
const BUFFERS = {
  ReplayBuffer: "ReplayBuffer",
  DictReplayBuffer: "ReplayBuffer",
  NStepReplayBuffer: "ReplayBuffer",
  HerReplayBuffer: "HerReplayBuffer",
};

/** Arguments of PyTorch's optimizers that choose only how a step is computed. */
const IMPLEMENTATION_CHOICES = ["foreach", "fused", "capturable"];
/** Those that we lack, and that change nothing while they are false or 0. */
const UNUSED_FEATURES = ["centered", "dampening", "maximize"];
const TORCH_EPS = 1e-8;

/** The policy's name and `policyKwargs`, but for the optimizer, from SB3's. */
export function translateNetwork(
  algorithm: string,
  policy: string,
  policyKwargs: Arguments,
): { policy: string; policyKwargs: Arguments } {
  const { activationFn, featuresExtractorClass, featuresExtractorKwargs, netArch, ...rest } =
    inCamelCase(without(policyKwargs, "optimizer_class", "optimizer_kwargs"));
  const extractor =
    featuresExtractorClass &&
    counterpart("features_extractor_class", featuresExtractorClass, EXTRACTORS);
  const { cnnOutputDim, ...extractorKwargs } = inCamelCase(
    without(argumentsIn(featuresExtractorKwargs), "normalized_image"),
  );
  const translated = {
    // SB3's DQN has no dueling head.
    dueling: algorithm === "DQN" ? false : undefined,
    activation: activationFn && counterpart("activation_fn", activationFn, ACTIVATIONS),
    // Before 1.8, { pi, vf } stood in a list.
    netArch:
      Array.isArray(netArch) && netArch.length === 1 && isRecord(netArch[0]) ? netArch[0] : netArch,
    featuresDim: cnnOutputDim,
    ...extractorKwargs,
    ...rest,
  };
  return {
    policy: extractor ? policy.replace(/^(Mlp|Cnn|MultiInput)/, extractor as string) : policy,
    policyKwargs: withoutUndefined(translated),
  };
}

/** The part of our `policyKwargs` that chooses the optimizer, from SB3's. */
export function translateOptimizer(algorithm: string, policyKwargs: Arguments): Arguments {
  if (algorithm === "ARS") return {};
  const { optimizer_class: type, optimizer_kwargs: kwargs } = policyKwargs;
  const name = type ? counterpart("optimizer_class", type, OPTIMIZERS) : undefined;
  const given = argumentsIn(kwargs);
  const unused = UNUSED_FEATURES.filter((feature) => !given[feature]);
  const { amsgrad, ...rest } = inCamelCase(without(given, ...IMPLEMENTATION_CHOICES, ...unused));
  if (amsgrad && name === "adamw") {
    throw new FormatError("its optimizer is AdamW with amsgrad, which steady-rl cannot represent.");
  }
  // SB3 brings an eps of its own only to an Adam that is given no arguments.
  const eps = kwargs || (name && name !== "adam") ? { eps: TORCH_EPS } : {};
  // So too with CrossQ's lower momentum.
  const betas =
    algorithm === "CrossQ" && kwargs && /^adam/.test(name ?? "adam") ? { betas: [0.9, 0.999] } : {};
  const optimizer = amsgrad ? "amsgrad" : name;
  return { ...(optimizer && { optimizer }), optimizerKwargs: { ...eps, ...betas, ...rest } };
}

/** From `replay_buffer_class` and `replay_buffer_kwargs`. */
export function translateReplayBuffer(type: unknown, kwargs: unknown): Arguments {
  const replayBufferClass = type ? counterpart("replay_buffer_class", type, BUFFERS) : undefined;
  if (replayBufferClass !== "HerReplayBuffer") return {};
  const given = argumentsIn(kwargs);
  if (given.copy_info_dict) {
    throw new FormatError("its HerReplayBuffer has copy_info_dict, but ours keeps no infos.");
  }
  const { n_sampled_goal: nSampledGoal, goal_selection_strategy: strategy } = given;
  const goalSelectionStrategy =
    strategy instanceof PyObject
      ? (["future", "final", "episode"][strategy.args[0] as number] ?? nameOf(strategy))
      : typeof strategy === "string"
        ? strategy.toLowerCase()
        : strategy;
  const replayBufferKwargs = withoutUndefined({ nSampledGoal, goalSelectionStrategy });
  return { replayBufferClass, replayBufferKwargs };
}

/** Changes the options whose default or unit is not SB3's, so that they mean what they did there. */
export function withSb3Meanings(algorithm: string, options: Arguments, nEnvs: number): Arguments {
  if (algorithm === "DQN") return { doubleQ: false, ...options };
  const { targetUpdateInterval: interval = 1, trainFreq = 1, gradientSteps = 1 } = options;
  const [count, unit] = Array.isArray(trainFreq) ? (trainFreq as unknown[]) : [trainFreq, "step"];
  if (!["SAC", "TQC"].includes(algorithm) || !(Number(interval) > 1) || unit !== "step")
    return options;
  // SB3's SAC counts gradient steps, from 0 in each update. Ours counts timesteps.
  const timesteps = Number(count) * nEnvs;
  const steps = Number(gradientSteps) < 0 ? timesteps : Number(gradientSteps);
  const moves = Math.ceil(steps / Number(interval));
  return { ...options, targetUpdateInterval: steps > 1 ? Math.ceil(timesteps / moves) : 1 };
}
