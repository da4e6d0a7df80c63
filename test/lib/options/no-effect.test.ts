// What a user gives either has an effect, or is refused with what would turn it on.
import { inspect } from "node:util";
import { runInThisContext } from "node:vm";
import { describe, expect, test } from "vitest";
import {
  A2C,
  A3C,
  ACER,
  ACKTR,
  AlphaZero,
  CrossQ,
  DDPG,
  DQN,
  IMPALA,
  PPO2,
  QRDQN,
  SAC,
  TD3,
  TQC,
  TRPO,
} from "steady-rl";
import { ALGORITHMS, OptionError, linear, rnd } from "steady-rl";
import { GIVEN } from "../../../core/options/index.js";
import { featuresPolicy, headPolicy, noisyFeatures } from "../../support/custom-networks.js";
import SpacesEnv from "../../support/spaces-env.js";
import { fitFor } from "../../support/turns.js";

const kwargs = (policyKwargs) => ({ policyKwargs });
const optimizer = (optimizerKwargs, name?) => kwargs({ optimizer: name, optimizerKwargs });
const LSTM = { policy: "MlpLstmPolicy" };
const CNN = { policy: "CnnPolicy", observations: "An image" };
const SDE = { useSde: true, actions: "Box" };
const PRIORITIES = { prioritizedReplay: true };

function build(Class, { policy = "MlpPolicy", observations = "Box", actions, ...options }) {
  actions ??= [SAC, TQC, CrossQ, TD3, DDPG].includes(Class) ? "Box" : "Discrete";
  const env = Class.takesEnvSource ? "CartPole-v1" : new SpacesEnv({ observations, actions });
  const buffer = "learningStarts" in Class.optionSchema.properties && { bufferSize: 8 };
  return new Class(policy, fitFor(Class, env), { ...buffer, ...options });
}

/** The algorithm, what is refused, what the error names, and the change that makes it count. */
const CASES = [
  [SAC, kwargs({ logStdInit: -2 }), "useSde", SDE],
  [SAC, kwargs({ logStdInit: -3 }), "useSde", SDE],
  [SAC, kwargs({ clipMean: 1 }), "useSde", SDE],
  [SAC, { useSdeAtWarmup: true }, "useSde", SDE],
  [SAC, { entCoef: 0.1, targetEntropy: -1 }, 'entCoef: "auto"', { entCoef: "auto" }],
  [TQC, { entCoef: 0.1, targetEntropy: -1 }, 'entCoef: "auto"', { entCoef: "auto" }],
  [CrossQ, kwargs({ batchNorm: false, batchNormEps: 1 }), "batchNorm", kwargs({ batchNormEps: 1 })],
  [DQN, kwargs({ noisyStdInit: 0.1 }), "noisy: true", kwargs({ noisyStdInit: 0.1, noisy: true })],
  [DQN, { explorationFinalEps: 0.1, ...kwargs({ noisy: true }) }, "noisy: false", kwargs({})],
  [QRDQN, { explorationFraction: 0.5, ...kwargs({ noisy: true }) }, "noisy: false", kwargs({})],
  [QRDQN, kwargs({ activation: "tanh", netArch: [] }), "netArch", kwargs({ activation: "tanh" })],
  [PPO2, { intrinsicCoef: 2 }, "intrinsicReward", { intrinsicReward: rnd() }],
  [PPO2, { sdeSampleFreq: 4 }, "useSde", SDE],
  [ACKTR, kwargs({ fullStd: false }), "useSde", SDE],
  [A2C, kwargs({ useExpln: true }), "useSde", SDE],
  [PPO2, kwargs({ logStdInit: -1 }), "continuous", { actions: "Dict" }],
  [DQN, { prioritizedReplayAlpha: 0.6 }, "prioritizedReplay: true", PRIORITIES],
  [TD3, { prioritizedReplayBeta0: 0.5 }, "prioritizedReplay: true", PRIORITIES],
  [SAC, { prioritizedReplayEps: 0.1 }, "prioritizedReplay: true", PRIORITIES],
  [PPO2, kwargs({ lstmHiddenSize: 8 }), "MlpLstmPolicy", LSTM],
  [A3C, kwargs({ nLstmLayers: 2 }), "MlpLstmPolicy", LSTM],
  [ACER, kwargs({ sharedLstm: true }), "MlpLstmPolicy", LSTM],
  [A2C, kwargs({ enableCriticLstm: false }), "MlpLstmPolicy", LSTM],
  [PPO2, { sequenceLength: 8 }, "MlpLstmPolicy", LSTM],
  [DQN, { sequenceLength: 8 }, "MlpLstmPolicy", LSTM],
  [DQN, { burnIn: 2 }, "MlpLstmPolicy", kwargs({ core: "gru" })],
  [PPO2, kwargs({ featuresDim: 8 }), "CnnPolicy", CNN],
  [
    DQN,
    { ...kwargs({ featuresDim: 8 }), policy: "MultiInputPolicy" },
    "image",
    { observations: "Dict" },
  ],
  [
    PPO2,
    kwargs({ featuresDim: 8, extractor: noisyFeatures }),
    "built-in CNN",
    { ...CNN, ...kwargs({ featuresDim: 8 }) },
  ],
  [
    PPO2,
    { ...kwargs({ extractor: "residual" }), policy: "MultiInputPolicy" },
    "image",
    { observations: "Dict" },
  ],
  [PPO2, kwargs({ normalizeImages: false }), "image", { observations: "An image" }],
  [PPO2, kwargs({ shareFeaturesExtractor: false }), "CnnPolicy", CNN],
  [DQN, { ...CNN, ...kwargs({ activation: "tanh" }) }, "netArch", { policy: "MlpPolicy" }],
  [TD3, kwargs({ layerNorm: true, netArch: [] }), "netArch", kwargs({ layerNorm: true })],
  [
    DQN,
    { policy: featuresPolicy, ...kwargs({ layerNorm: true }) },
    "netArch",
    kwargs({ layerNorm: true, netArch: [4] }),
  ],
  [
    DQN,
    { policy: headPolicy, ...kwargs({ netArch: [8] }) },
    "gives features",
    { policy: "MlpPolicy" },
  ],
  [
    DQN,
    { policy: headPolicy, ...kwargs({ dueling: true }) },
    "gives features",
    { policy: "MlpPolicy" },
  ],
  [A2C, optimizer({ betas: [0.8, 0.9] }), '"adam"', { useRmsProp: false }],
  [IMPALA, optimizer({ betas: [0.8, 0.9] }), '"adam"', optimizer({ betas: [0.8, 0.9] }, "adam")],
  [PPO2, optimizer({ alpha: 0.9 }), '"rmsprop"', optimizer({ alpha: 0.9 }, "rmspropTf")],
  [DQN, optimizer({ momentum: 0.9 }), '"sgd"', optimizer({ momentum: 0.9 }, "sgd")],
  [PPO2, optimizer({ eps: 0.1 }, "sgd"), '"adam"', optimizer({ eps: 0.1 })],
  [
    PPO2,
    optimizer({ nesterov: true }, "sgd"),
    "momentum",
    optimizer({ nesterov: true, momentum: 0.5 }, "sgd"),
  ],
  [A2C, { rmsPropEps: 0.1, useRmsProp: false }, '"rmsprop"', { useRmsProp: true }],
  [ACER, { rmsPropEps: 0.1, ...optimizer({ eps: 0.2 }) }, "eps left out", kwargs({})],
  [A2C, { useRmsProp: false, ...optimizer({}, "rmsprop") }, "optimizer left out", kwargs({})],
  [ACER, { delta: 2, trustRegion: false }, "trustRegion", { trustRegion: true }],
  [ACER, { replayStart: 2, replayRatio: 0 }, "replayRatio", { replayRatio: 1 }],
  [ACKTR, { maxGradNorm: 1, coldIter: 0 }, "coldIter", { coldIter: 1 }],
  [
    TRPO,
    { lineSearchShrinkingFactor: 0.5, lineSearchMaxIter: 1 },
    "lineSearchMaxIter",
    { lineSearchMaxIter: 2 },
  ],
  [TRPO, { subSamplingFactor: 2, ...LSTM }, "without memory", { policy: "MlpPolicy" }],
  [IMPALA, { clipRho: 2, targets: "tdLambda" }, '"vtrace"', { targets: "vtrace" }],
  [
    TD3,
    { targetNoiseClip: 1, targetPolicyNoise: 0 },
    "targetPolicyNoise",
    { targetPolicyNoise: 1 },
  ],
  [
    DDPG,
    { learningRate: 1, actorLearningRate: 1, criticLearningRate: 1 },
    "left out",
    { actorLearningRate: null },
  ],
  [
    TD3,
    { actionNoise: { type: "normal", sigma: 1, theta: 1 } },
    "ornstein",
    { actionNoise: { type: "ornsteinUhlenbeck", sigma: 1, theta: 1 } },
  ],
  [
    DQN,
    { explorationInitialEps: 0.5, explorationFraction: 0 },
    "explorationFraction",
    { explorationFraction: 1 },
  ],
  [
    DQN,
    { explorationFraction: 0.5, explorationFinalEps: 1 },
    "differs",
    { explorationFinalEps: 0 },
  ],
  [AlphaZero, kwargs({ featuresDim: 8 }), "CnnPolicy", CNN],
  [AlphaZero, optimizer({ alpha: 0.9 }), '"rmsprop"', optimizer({ alpha: 0.9 }, "rmsprop")],
  [AlphaZero, { scheduleTimesteps: 100 }, "a schedule", { learningRate: linear(0.2, 0.1) }],
  [PPO2, { scheduleTimesteps: 100 }, "a schedule", { clipRange: linear(0.2, 0.1) }],
  [PPO2, { threads: 2, engine: "tfjs" }, '"wasm"', { engine: "auto" }],
].map(([Class, options, needed, remedy]) => ({ Class, options, needed, remedy }));

test.each(CASES)("$Class.name refuses $options until it has $needed", (row) => {
  const { Class, options, needed, remedy } = row;
  expect(() => build(Class, options)).toThrow(new RegExp(`no effect\\. It needs [^]*${needed}`));
  build(Class, { ...options, ...remedy }).dispose();
});

test("a default that asks for nothing may be spelled out", () => {
  const off = { useSde: false, sdeSampleFreq: -1, useSdeAtWarmup: false, targetEntropy: "auto" };
  const model = build(SAC, { ...off, entCoef: 0.1, ...optimizer({ momentum: 0 }) });
  expect(model.options).toMatchObject(off);
});

test("setOptions and load refuse too, and change nothing", async () => {
  const model = build(SAC, {});
  const bytes = await model.serialize();
  for (const changes of [
    { sdeSampleFreq: 4 },
    optimizer({ alpha: 0.5 }),
    { entCoef: "auto_0.1" },
  ]) {
    expect(() => model.setOptions({ ...changes, gamma: 0.5 })).toThrow(/no effect/);
    await expect(SAC.load(bytes, changes)).rejects.toThrow(/no effect/);
  }
  expect(model.options.gamma).toBe(0.99);
});

test("learn refuses a name for logs that are not written", async () => {
  await expect(build(PPO2, {}).learn(0, { tbLogName: "mine" })).rejects.toThrow(/tensorboardLog/);
});

describe("a whole set of options", () => {
  test.each(Object.entries(ALGORITHMS))("of %s can be given again", (_, Class) => {
    const { options } = build(Class, {});
    const copies = [options, JSON.parse(JSON.stringify(options)), kwargs(options.policyKwargs)];
    for (const copy of copies) {
      const model = build(Class, copy);
      model.setOptions(copy);
      expect(model.options).toEqual(options);
    }
  });

  test("is refused for what the user has changed in it", () => {
    const { options } = build(PPO2, {});
    expect(() => build(PPO2, { ...options, sdeSampleFreq: 4 })).toThrow(/useSde/);
  });

  test("may hold what a model has lost the use for, and so may its file", async () => {
    const given = { ...PRIORITIES, prioritizedReplayAlpha: 0.7 };
    const model = build(DQN, given);
    model.setOptions({ prioritizedReplay: false });
    const loaded = await DQN.load(await model.serialize(), { prioritizedReplayAlpha: 0.7 });
    expect(build(DQN, { ...loaded.options, seed: 1 }).options.prioritizedReplayAlpha).toBe(0.7);
  });

  test("that was merged is checked only where the user has spoken", () => {
    const merged = structuredClone({ ...build(PPO2, {}).options, sdeSampleFreq: 4 });
    const from = (...layers) => build(PPO2, { ...merged, [GIVEN]: layers });
    expect(from(merged, { useSde: false }).options.sdeSampleFreq).toBe(4);
    expect(() => from(merged, { sdeSampleFreq: "4" })).toThrow(/useSde/);
  });
});

describe("an assignment", () => {
  /** A script outside strict mode, where a frozen object or a getter would say nothing. */
  const run = (model, code) => runInThisContext(`(model) => { model.${code}; }`)(model);

  test.each([
    ["learningRate = 1e-5", "setOptions({ learningRate: … })"],
    ["learning_rate = 1e-5", "setOptions({ learningRate: … })"],
    ["lr_schedule = 1e-5", "setOptions({ learningRate: … })"],
    ["gamma *= 0.5", "setOptions({ gamma: … })"],
    ["exploration_rate = 0.1", "setOptions({ explorationInitialEps: … })"],
    ["seed = 1", "setOptions({ seed: … })"],
    ["optimizer = 'sgd'", "setOptions({ policyKwargs: { optimizer: … } })"],
    ["options.learningRate = 1e-5", "setOptions({ learningRate: … })"],
    ["options.policyKwargs.optimizerKwargs.eps = 1", "{ optimizerKwargs: { eps: … } }"],
    ["options = {}", "setOptions"],
    ["env = null", "setEnv"],
    ["num_timesteps = 0", "new model"],
    ["numTimesteps = 0", "new model"],
  ])("to model.%s is refused", (code, remedy) => {
    const assign = () => run(build(DQN, {}), code);
    expect(assign).toThrow(OptionError);
    expect(assign).toThrow(remedy);
  });

  test("is left alone where the property is the user's own", () => {
    class Mine extends PPO2 {
      verbose = true;
      constructor(...given) {
        super(...given);
        this.gamma = 0.5;
      }
    }
    const model = build(Mine, {});
    run(model, "gamma *= 0.5; model.verbose = false; model.label = 'mine'");
    expect({ ...model }).toMatchObject({ gamma: 0.25, verbose: false, label: "mine" });
    expect(() => run(model, "learningRate = 1")).toThrow(/setOptions/);
  });

  test("leaves model.options plain to print", () => {
    expect(inspect(build(PPO2, {}).options)).toMatch(/gamma: 0.99,[^]*activation: 'tanh'/);
  });
});
