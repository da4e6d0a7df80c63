import { UNTUNED_WORKLOADS } from "./untuned-workloads.js";

/**
 * The training workloads. `target` is the multiple of the release's speed to reach, and `rltools` names
 * RLtools' program for the same work, with how much longer than that our run beside it is.
 * `learnedAt` is the mean reward that shows an agent has learned: a random one gets about 22 on
 * CartPole and −1,200 on Pendulum. It is null where the run is too short to learn anything.
 */
export const WORKLOADS = {
  "ppo-small": {
    algo: "ppo",
    policy: "MlpPolicy",
    env: "CartPole-v1",
    nEnvs: 8,
    timesteps: 102_400,
    options: { nSteps: 256, batchSize: 64, nEpochs: 10 },
    target: 2.3,
    learnedAt: 300,
  },
  "ppo-medium": {
    algo: "ppo",
    policy: "MlpPolicy",
    env: "CartPole-v1",
    nEnvs: 8,
    timesteps: 307_200,
    options: { nSteps: 128, batchSize: 256, nEpochs: 4 },
    target: 2.3,
    learnedAt: 300,
  },
  "ppo-wide": {
    algo: "ppo",
    policy: "MlpPolicy",
    env: "CartPole-v1",
    nEnvs: 64,
    timesteps: 819_200,
    options: { nSteps: 128, batchSize: 2048, nEpochs: 4 },
    target: 2.4,
    learnedAt: 300,
  },
  "ppo-pendulum": {
    algo: "ppo",
    policy: "MlpPolicy",
    env: "Pendulum-v1",
    nEnvs: 4,
    timesteps: 303_104,
    options: {
      nSteps: 1024,
      batchSize: 256,
      nEpochs: 2,
      gamma: 0.9,
      learningRate: 0.001,
      policyKwargs: { netArch: [64, 64], activation: "relu" },
    },
    target: 2.4,
    rltools: { program: "ppo", longer: 10 },
    learnedAt: -700,
  },
  a2c: {
    algo: "a2c",
    policy: "MlpPolicy",
    env: "CartPole-v1",
    nEnvs: 8,
    timesteps: 200_000,
    options: { nSteps: 5 },
    target: 2,
    learnedAt: 100,
  },
  dqn: {
    algo: "dqn",
    policy: "MlpPolicy",
    env: "CartPole-v1",
    nEnvs: 1,
    timesteps: 50_000,
    options: {
      batchSize: 32,
      trainFreq: 4,
      learningStarts: 100,
      doubleQ: false,
      policyKwargs: { netArch: [64, 64], dueling: false },
    },
    target: 2,
    learnedAt: 50,
  },
  "sac-small": {
    algo: "sac",
    policy: "MlpPolicy",
    env: "Pendulum-v1",
    nEnvs: 1,
    timesteps: 10_000,
    options: {
      batchSize: 100,
      learningStarts: 100,
      learningRate: 0.001,
      policyKwargs: { netArch: [64, 64] },
    },
    target: 2.3,
    rltools: { program: "sac", longer: 1 },
    learnedAt: -700,
  },
  "sac-large": {
    algo: "sac",
    policy: "MlpPolicy",
    env: "Pendulum-v1",
    nEnvs: 1,
    timesteps: 2000,
    options: { batchSize: 256, learningStarts: 100, policyKwargs: { netArch: [256, 256] } },
    target: 1.9,
    learnedAt: null,
  },
  td3: {
    algo: "td3",
    policy: "MlpPolicy",
    env: "Pendulum-v1",
    nEnvs: 1,
    timesteps: 2000,
    options: { batchSize: 256, learningStarts: 100, policyKwargs: { netArch: [400, 300] } },
    target: 1.9,
    learnedAt: null,
  },
  "ppo-cnn": {
    algo: "ppo",
    policy: "CnnPolicy",
    env: "noise-84x84x4",
    nEnvs: 8,
    timesteps: 4096,
    options: { nSteps: 128, batchSize: 256, nEpochs: 4 },
    target: 2.1,
    learnedAt: null,
  },
  ...UNTUNED_WORKLOADS,
};

/** The options of each mode: the defaults, one thread, and the engine of browsers and Arm. */
export const MODES = {
  plain: {},
  "one-core": { threads: 1 },
  wasm: { engine: "wasm" },
};
