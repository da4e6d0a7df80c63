// The runs that must resume exactly. An algorithm joins the suite by adding rows.
// This is plain JavaScript because a second process imports it too.
import { Discrete, VecFrameStack, VecNormalize, linear, makeEnv, makeVecEnv, rnd } from "steady-rl";
import { recordExpert } from "steady-rl";

import BitFlipping from "./bit-flipping.js";
import { BALANCING } from "./experts.js";
import { Turns } from "./turns.js";

/** Half of a run: whole rollouts, for every case. */
export const HALF = 96;

const shortEpisodes = (id, nEnvs, maxEpisodeSteps) =>
  makeVecEnv(id, { nEnvs, envOptions: { maxEpisodeSteps } });

/** CartPole with a third action, which must be taken on every fourth step and never otherwise. */
class Interrupted {
  #env = makeEnv("CartPole-v1");
  #steps = 0;
  observationSpace = this.#env.observationSpace;
  actionSpace = new Discrete(3, { start: -1 });

  reset(options) {
    return this.#env.reset(options);
  }

  actionMask() {
    return this.#steps % 4 === 3 ? [1, 0, 0] : [0, 1, 1];
  }

  async step(action) {
    if (!this.actionMask()[action + 1]) throw new Error(`action ${action} is forbidden`);
    this.#steps++;
    return this.#env.step(Math.max(action, 0));
  }

  getState() {
    return { env: this.#env.getState(), steps: this.#steps };
  }

  setState({ env, steps }) {
    this.#env.setState(env);
    this.#steps = steps;
  }
}

const logOf = async (id, control) =>
  recordExpert(control, await shortEpisodes(id, 1, 10), { nEpisodes: 3, seed: 0 });

const common = {
  seed: 3,
  learningRate: linear(1e-2, 1e-3),
  scheduleTimesteps: 2 * HALF,
  policyKwargs: { netArch: [8] },
};

/** The buffer fills, and wraps round, before the first half ends. */
const replay = { ...common, bufferSize: 50, batchSize: 8, learningStarts: 10, trainFreq: 4 };

/**
 * `functions` are options that a checkpoint cannot hold, so they are given again on loading.
 * `start` is what the new model does before `learn`.
 */
export const CASES = {
  "PPO2 with time limits and a smaller last minibatch": {
    algorithm: "ppo",
    env: () => shortEpisodes("CartPole-v1", 3, 11),
    options: { ...common, nSteps: 16, batchSize: 20, nEpochs: 2, clipRange: linear(0.3, 0.1) },
  },
  "PPO2 on continuous actions, normalised and stacked": {
    algorithm: "ppo",
    env: async () =>
      new VecFrameStack(new VecNormalize(await shortEpisodes("Pendulum-v1", 2, 13)), 3),
    // A loaded model puts its own wrappers around the env.
    envToResumeOn: () => shortEpisodes("Pendulum-v1", 2, 13),
    options: { ...common, nSteps: 12, batchSize: 8, nEpochs: 3, targetKl: 0.002 },
  },
  "PPO2 with action masks, on an async env": {
    algorithm: "ppo",
    env: () => makeVecEnv(() => new Interrupted(), { nEnvs: 2 }),
    options: { ...common, nSteps: 24, batchSize: 16, nEpochs: 2 },
  },
  "A2C with a schedule function, stacked and normalised": {
    algorithm: "a2c",
    env: async () =>
      new VecNormalize(new VecFrameStack(await shortEpisodes("CartPole-v1", 4, 9), 2)),
    options: { ...common, nSteps: 4 },
    functions: { learningRate: (remaining) => 0.01 * remaining ** 2 },
  },
  "PPO2 with an LSTM, in overlapping sequences, with gSDE": {
    algorithm: "ppo",
    env: () => shortEpisodes("PendulumNoVel-v1", 3, 11),
    options: {
      ...common,
      nSteps: 16,
      batchSize: 12,
      sequenceLength: 3,
      nEpochs: 2,
      useSde: true,
      sdeSampleFreq: 5,
      policyKwargs: { netArch: [8], core: "lstm", lstmHiddenSize: 4 },
    },
  },
  "A2C with a shared GRU and action masks": {
    algorithm: "a2c",
    env: () => makeVecEnv(() => new Interrupted(), { nEnvs: 2 }),
    options: {
      ...common,
      nSteps: 3,
      policyKwargs: { netArch: [], core: "gru", lstmHiddenSize: 4, sharedLstm: true },
    },
  },
  "DQN with prioritized n-step replay, normalised and stacked": {
    algorithm: "dqn",
    env: async () =>
      new VecFrameStack(new VecNormalize(await shortEpisodes("CartPole-v1", 3, 11)), 3),
    options: { ...replay, prioritizedReplay: true, nSteps: 3, targetUpdateInterval: 20, tau: 0.5 },
  },
  "DQN with an LSTM and action masks": {
    algorithm: "dqn",
    env: () => makeVecEnv(() => new Interrupted(), { nEnvs: 2 }),
    options: {
      ...replay,
      sequenceLength: 3,
      burnIn: 1,
      policyKwargs: { netArch: [], core: "lstm", lstmHiddenSize: 4 },
    },
  },
  "DQN with hindsight": {
    algorithm: "dqn",
    env: () => makeVecEnv(() => new BitFlipping({ bits: 5 }), { nEnvs: 2 }),
    options: {
      ...replay,
      replayBufferClass: "HerReplayBuffer",
      replayBufferKwargs: { goalSelectionStrategy: "episode" },
    },
  },
  "DQN with noisy layers and an LSTM": {
    algorithm: "dqn",
    env: () => shortEpisodes("CartPole-v1", 2, 11),
    options: {
      ...replay,
      sequenceLength: 3,
      burnIn: 1,
      policyKwargs: { netArch: [8], noisy: true, core: "lstm", lstmHiddenSize: 4 },
    },
  },
  "QRDQN as Rainbow, with action masks": {
    algorithm: "qrdqn",
    env: () => makeVecEnv(() => new Interrupted(), { nEnvs: 2 }),
    options: {
      ...replay,
      doubleQ: true,
      prioritizedReplay: true,
      nSteps: 3,
      targetUpdateInterval: 20,
      policyKwargs: { netArch: [8], nQuantiles: 5, dueling: true, noisy: true },
    },
  },
  "TQC with priorities": {
    algorithm: "tqc",
    env: () => shortEpisodes("Pendulum-v1", 2, 13),
    options: { ...replay, prioritizedReplay: true, policyKwargs: { netArch: [8], nQuantiles: 4 } },
  },
  "CrossQ with gSDE, and a warm-up that ends in the second half": {
    algorithm: "crossq",
    env: () => shortEpisodes("Pendulum-v1", 2, 13),
    options: { ...replay, useSde: true, policyKwargs: { netArch: [8], renormWarmupSteps: 15 } },
  },
  "TD3 with drifting noise, trained after each episode": {
    algorithm: "td3",
    env: () => shortEpisodes("Pendulum-v1", 2, 12),
    options: {
      ...replay,
      trainFreq: [1, "episode"],
      gradientSteps: 3,
      actionNoise: { type: "ornsteinUhlenbeck", sigma: 1 },
    },
  },
  "SAC with gSDE": {
    algorithm: "sac",
    env: () => shortEpisodes("Pendulum-v1", 3, 13),
    options: { ...replay, useSde: true, sdeSampleFreq: 3 },
  },
  "TD3 after pretrain, with an actor that reaches its pace in the second half": {
    algorithm: "td3",
    env: () => shortEpisodes("Pendulum-v1", 2, 13),
    options: { ...replay, criticWarmup: 7, normalize: true },
    start: async (model) => model.pretrain(await logOf("Pendulum-v1", ([x]) => [x])),
  },
  "IQL after learnOffline": {
    algorithm: "iql",
    env: () => shortEpisodes("CartPole-v1", 2, 11),
    options: { ...replay, criticWarmup: 2, normalize: true },
    start: async (model) =>
      model.learnOffline(await logOf("CartPole-v1", ([, , angle]) => +(angle > 0)), {
        gradientSteps: 5,
      }),
  },
  "SAC with Muon": {
    algorithm: "sac",
    env: () => shortEpisodes("Pendulum-v1", 2, 13),
    options: { ...replay, policyKwargs: { netArch: [8], optimizer: "muon" } },
  },
  "ACKTR on continuous actions, with split factors and old eigenvectors": {
    algorithm: "acktr",
    env: async () => new VecNormalize(await shortEpisodes("Pendulum-v1", 2, 13)),
    options: { ...common, nSteps: 4, coldIter: 2, kfacBlockSize: 5 },
  },
  "TRPO with gSDE and a sampled Fisher matrix": {
    algorithm: "trpo",
    env: async () => new VecNormalize(await shortEpisodes("Pendulum-v1", 2, 13)),
    options: { ...common, nSteps: 8, batchSize: 6, subSamplingFactor: 2, useSde: true },
  },
  "ARS with an env to spare": {
    algorithm: "ars",
    env: () => shortEpisodes("Pendulum-v1", 3, 4),
    options: { ...common, normalize: true, nDelta: 2, nTop: 1, deltaStd: linear(0.2, 0.1) },
  },
  "ACKTR with an LSTM and action masks": {
    algorithm: "acktr",
    env: () => makeVecEnv(() => new Interrupted(), { nEnvs: 2 }),
    options: {
      ...common,
      nSteps: 4,
      policyKwargs: { netArch: [8], core: "lstm", lstmHiddenSize: 4 },
    },
  },
  "ACER with time limits, an LSTM and a buffer that wraps": {
    algorithm: "acer",
    env: () => shortEpisodes("CartPole-v1", 3, 3),
    options: {
      ...common,
      nSteps: 8,
      bufferSize: 24,
      replayStart: 8,
      policyKwargs: { netArch: [8], core: "lstm", lstmHiddenSize: 4 },
    },
  },
  "ACER with action masks": {
    algorithm: "acer",
    env: () => makeVecEnv(() => new Interrupted(), { nEnvs: 2 }),
    options: { ...common, nSteps: 6, replayStart: 12 },
  },
  "GAIL with episodes that end, under a frame stack": {
    algorithm: "gail",
    env: async () => new VecFrameStack(await shortEpisodes("CartPole-v1", 3, 15), 2),
    options: { ...common, nSteps: 8, nEpochs: 1, gStep: 3, dStep: 2, hiddenSizeAdversary: 8 },
    functions: { expertDataset: BALANCING },
  },
  "PPO2 with curiosity and an LSTM": {
    algorithm: "ppo",
    env: () => shortEpisodes("CartPole-v1", 3, 11),
    options: {
      ...common,
      nSteps: 16,
      nEpochs: 1,
      sequenceLength: 3,
      intrinsicReward: rnd({ netArch: [8] }),
      intrinsicCoef: linear(1, 0),
      policyKwargs: { netArch: [8], core: "lstm", lstmHiddenSize: 4 },
    },
  },
  "AlphaZero with a buffer that wraps": {
    algorithm: "alphazero",
    env: () => makeVecEnv("TicTacToe-v0", { nEnvs: 3 }),
    options: { ...common, simulations: 4, trainFreq: 12, batchSize: 16, bufferSize: 50 },
  },
  "AlphaZero with a reward at each move, and time limits": {
    algorithm: "alphazero",
    env: () =>
      makeVecEnv(() => new Turns(makeEnv("CartPole-v1")), {
        nEnvs: 2,
        envOptions: { maxEpisodeSteps: 7 },
      }),
    options: { ...common, simulations: 3, trainFreq: 8, batchSize: 16 },
  },
  "A2C on the tfjs engine": {
    algorithm: "a2c",
    env: () => shortEpisodes("CartPole-v1", 4, 7),
    options: { ...common, nSteps: 8, engine: "tfjs" },
  },
};
