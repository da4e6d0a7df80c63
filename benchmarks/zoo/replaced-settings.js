import { linear } from "steady-rl";
import { PRESETS } from "#build/cli/training/presets.js";

const A2C_PENDULUM = {
  nEnvs: 8,
  normalize: true,
  nSteps: 8,
  gamma: 0.9,
  gaeLambda: 0.9,
  vfCoef: 0.4,
  learningRate: linear(7e-4, 0),
  useSde: true,
  policyKwargs: { logStdInit: -2, orthoInit: false },
};

const PPO_PENDULUM = {
  nEnvs: 4,
  nSteps: 1024,
  gamma: 0.9,
  learningRate: 1e-3,
  useSde: true,
  sdeSampleFreq: 4,
};

const PLAIN_DQN = { doubleQ: false, policyKwargs: { netArch: [256, 256], dueling: false } };

const DQN_CART_POLE = {
  ...PLAIN_DQN,
  learningRate: 2.3e-3,
  batchSize: 64,
  bufferSize: 100_000,
  learningStarts: 1000,
  targetUpdateInterval: 10,
  trainFreq: 256,
  gradientSteps: 128,
  explorationFraction: 0.16,
  explorationFinalEps: 0.04,
};

const DQN_MOUNTAIN_CAR = {
  ...PLAIN_DQN,
  learningRate: 4e-3,
  batchSize: 128,
  bufferSize: 10_000,
  learningStarts: 1000,
  gamma: 0.98,
  targetUpdateInterval: 600,
  trainFreq: 16,
  gradientSteps: 8,
  explorationFraction: 0.2,
  explorationFinalEps: 0.07,
};

/** Published settings for which our presets have others, by row. The zoo measures both. */
export const REPLACED = {
  "a2c/Pendulum-v1/sb2": A2C_PENDULUM,
  "a2c/Pendulum-v1/sb3": A2C_PENDULUM,
  "ppo/Pendulum-v1/sb2": PPO_PENDULUM,
  "ppo/Pendulum-v1/sb3": PPO_PENDULUM,
  "dqn/CartPole-v1/sb2": DQN_CART_POLE,
  "dqn/CartPole-v1/sb3": DQN_CART_POLE,
  "dqn/MountainCar-v0/sb2": DQN_MOUNTAIN_CAR,
  "dqn/MountainCar-v0/sb3": DQN_MOUNTAIN_CAR,
  // The zoo has the same settings for this env as for Acrobot.
  "dqn/gym:LunarLander-v3/sb2": PRESETS.DQN["Acrobot-v1"],
  "dqn/gym:LunarLander-v3/sb3": PRESETS.DQN["Acrobot-v1"],
  "acktr/MountainCar-v0/sb2": { nEnvs: 16, normalize: true, entCoef: 0 },
  "ppo/MountainCarContinuous-v0/sb3": {
    normalize: true,
    nSteps: 8,
    batchSize: 256,
    gamma: 0.9999,
    gaeLambda: 0.9,
    learningRate: 7.77e-5,
    entCoef: 0.00429,
    vfCoef: 0.19,
    clipRange: 0.1,
    maxGradNorm: 5,
    useSde: true,
    policyKwargs: { logStdInit: -3.29, orthoInit: false },
  },
};
