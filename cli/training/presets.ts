import { linear } from "../../core/schedules.js";
import { CONTRIB_PRESETS } from "./contrib-presets.js";

type Preset = Readonly<Record<string, unknown>>;

/** The zoo tuned DQN without double Q and a dueling head. */
const PLAIN_DQN = { doubleQ: false, policyKwargs: { netArch: [256, 256], dueling: false } };

/** Keeps both, as our defaults do. */
const DUELING_DQN = { policyKwargs: { netArch: [128, 128] } };

const ACROBOT_DQN = {
  timesteps: 100_000,
  learningRate: 6.3e-4,
  batchSize: 128,
  bufferSize: 50_000,
  learningStarts: 0,
  targetUpdateInterval: 250,
  gradientSteps: -1,
  explorationFraction: 0.12,
  explorationFinalEps: 0.1,
};

const DETERMINISTIC_ACTOR = {
  // The zoo's has 400×300 networks and an update at every step, which takes most of an hour.
  "MountainCarContinuous-v0": {
    timesteps: 300_000,
    batchSize: 128,
    trainFreq: 4,
    actionNoise: { type: "ornsteinUhlenbeck", sigma: 0.5 },
    policyKwargs: { netArch: [64, 64] },
  },
  "Pendulum-v1": {
    timesteps: 20_000,
    gamma: 0.98,
    bufferSize: 200_000,
    learningStarts: 10_000,
    actionNoise: { type: "normal", sigma: 0.1 },
  },
};

const CART_POLE_PPO = {
  timesteps: 100_000,
  nEnvs: 8,
  nSteps: 32,
  batchSize: 256,
  nEpochs: 20,
  gamma: 0.98,
  gaeLambda: 0.8,
  learningRate: linear(1e-3, 0),
  clipRange: linear(0.2, 0),
};

const WITH_LSTM = {
  policy: "MlpLstmPolicy",
  normalize: true,
  policyKwargs: { lstmHiddenSize: 64, netArch: [64], activation: "relu", orthoInit: false },
};

const IN_WORKERS = { nWorkers: 2, envsPerWorker: 8, entCoef: 0, learningRate: linear(1e-3, 0) };

/** The zoo has none for A3C and IMPALA, so these are our own. */
const ASYNCHRONOUS = {
  "Acrobot-v1": { timesteps: 500_000, ...IN_WORKERS, normalize: true },
  "CartPole-v1": { timesteps: 500_000, ...IN_WORKERS },
  "Pendulum-v1": {
    timesteps: 1_000_000,
    ...IN_WORKERS,
    normalize: true,
    nSteps: 8,
    gamma: 0.9,
    useSde: true,
    policyKwargs: { logStdInit: -2, orthoInit: false },
  },
};

const MOUNTAIN_CAR_SAC = {
  timesteps: 50_000,
  bufferSize: 50_000,
  batchSize: 512,
  entCoef: 0.1,
  trainFreq: 32,
  gradientSteps: 32,
  gamma: 0.9999,
  tau: 0.01,
  learningStarts: 0,
  useSde: true,
  policyKwargs: { logStdInit: -3.67, netArch: [64, 64] },
};
const PENDULUM_SAC = { timesteps: 20_000, learningRate: 1e-3 };

/** Tuned settings, by algorithm and env. Unless noted, they are the zoos': see docs/scores.md. */
export const PRESETS: Readonly<Record<string, Readonly<Record<string, Preset>>>> = {
  PPO2: {
    "Acrobot-v1": {
      timesteps: 1_000_000,
      nEnvs: 16,
      normalize: true,
      nSteps: 256,
      nEpochs: 4,
      gaeLambda: 0.94,
    },
    "CartPole-v1": CART_POLE_PPO,
    "CartPoleNoVel-v1": { ...CART_POLE_PPO, ...WITH_LSTM },
    // Without an entropy bonus, it and its past selves keep to a few lines of play.
    "ConnectFour-v0": {
      timesteps: 3_000_000,
      policy: "CnnPolicy",
      selfPlay: true,
      nEnvs: 32,
      nSteps: 64,
      batchSize: 256,
      nEpochs: 3,
      entCoef: 0.05,
      gamma: 0.9,
      gaeLambda: 0.7,
      learningRate: linear(1.5e-3, 0),
    },
    "MountainCar-v0": {
      timesteps: 1_000_000,
      nEnvs: 16,
      normalize: true,
      nSteps: 16,
      nEpochs: 4,
      gaeLambda: 0.98,
    },
    // Not the zoo's, with which the score depends heavily on the seed.
    "MountainCarContinuous-v0": {
      timesteps: 20_000,
      nEnvs: 4,
      normalize: true,
      nSteps: 256,
      batchSize: 256,
      learningRate: 1e-3,
      useSde: true,
      sdeSampleFreq: 16,
      policyKwargs: { orthoInit: false },
    },
    // Not the zoo's, which scores less and varies more.
    "Pendulum-v1": {
      timesteps: 100_000,
      nEnvs: 4,
      nSteps: 1024,
      gamma: 0.95,
      gaeLambda: 0.8,
      learningRate: linear(2e-3, 0),
    },
    "PendulumNoVel-v1": {
      timesteps: 100_000,
      ...WITH_LSTM,
      nEnvs: 4,
      nSteps: 1024,
      batchSize: 128,
      gamma: 0.9,
      learningRate: 1e-3,
      useSde: true,
      sdeSampleFreq: 4,
    },
    // Not tuned. A trader soon learns its training prices by heart, so the best on later ones is kept.
    "Trading-v0": {
      timesteps: 100_000,
      nEnvs: 8,
      nSteps: 256,
      batchSize: 256,
      gamma: 0.9,
      evalFreq: 10_000,
      evalEpisodes: 1,
    },
    "gym:HalfCheetah-v4": {
      timesteps: 1_000_000,
      normalize: true,
      nSteps: 512,
      nEpochs: 20,
      gamma: 0.98,
      gaeLambda: 0.92,
      learningRate: 2.0633e-5,
      entCoef: 4.01762e-4,
      vfCoef: 0.58096,
      clipRange: 0.1,
      maxGradNorm: 0.8,
      policyKwargs: { netArch: [256, 256], activation: "relu", logStdInit: -2, orthoInit: false },
    },
    "gym:LunarLander-v3": {
      timesteps: 1_000_000,
      nEnvs: 16,
      nSteps: 1024,
      nEpochs: 4,
      gamma: 0.999,
      gaeLambda: 0.98,
      entCoef: 0.01,
    },
  },
  ACKTR: {
    "Acrobot-v1": { timesteps: 500_000, nEnvs: 16, normalize: true, entCoef: 0 },
    "CartPole-v1": { timesteps: 1_000_000, nEnvs: 8, entCoef: 0 },
    // The zoo's leaves advantages raw. They vanish once time limits are bootstrapped, and with them
    // the drift that finds the goal.
    "MountainCar-v0": {
      timesteps: 1_000_000,
      nEnvs: 16,
      normalize: true,
      entCoef: 0,
      normalizeAdvantage: true,
    },
    "MountainCarContinuous-v0": { timesteps: 300_000, nEnvs: 16, normalize: true, entCoef: 0 },
    "Pendulum-v1": { timesteps: 2_000_000, nEnvs: 4, entCoef: 0, nSteps: 16, learningRate: 0.06 },
  },
  ACER: {
    "Acrobot-v1": { timesteps: 500_000, nEnvs: 16, normalize: true, entCoef: 0 },
    "CartPole-v1": { timesteps: 500_000, nEnvs: 8, entCoef: 0 },
    "MountainCar-v0": { timesteps: 1_000_000, nEnvs: 16, normalize: true, entCoef: 0 },
  },
  A2C: {
    "Acrobot-v1": { timesteps: 500_000, nEnvs: 16, normalize: true },
    "CartPole-v1": { timesteps: 500_000, nEnvs: 8 },
    "MountainCar-v0": { timesteps: 1_000_000, nEnvs: 16, normalize: true },
    "MountainCarContinuous-v0": {
      timesteps: 100_000,
      nEnvs: 4,
      normalize: true,
      nSteps: 100,
      useSde: true,
      sdeSampleFreq: 16,
      policyKwargs: { orthoInit: false },
    },
    // The SB3 zoo's, with the SB2 zoo's gamma.
    "Pendulum-v1": {
      timesteps: 1_000_000,
      nEnvs: 8,
      normalize: true,
      nSteps: 8,
      gamma: 0.95,
      gaeLambda: 0.9,
      vfCoef: 0.4,
      learningRate: linear(7e-4, 0),
      useSde: true,
      policyKwargs: { logStdInit: -2, orthoInit: false },
    },
  },
  DQN: {
    "Acrobot-v1": { ...ACROBOT_DQN, ...PLAIN_DQN },
    // At the zoo's steady learning rates, the agents below often lose what they had learned.
    "CartPole-v1": {
      timesteps: 50_000,
      ...DUELING_DQN,
      nSteps: 3,
      learningRate: linear(1e-3, 0),
      batchSize: 64,
      bufferSize: 100_000,
      learningStarts: 1000,
      targetUpdateInterval: 10,
      trainFreq: 256,
      gradientSteps: 128,
      explorationFraction: 0.16,
      explorationFinalEps: 0.04,
    },
    "MountainCar-v0": {
      timesteps: 120_000,
      ...DUELING_DQN,
      nSteps: 3,
      learningRate: linear(4e-3, 0),
      batchSize: 128,
      bufferSize: 10_000,
      learningStarts: 1000,
      gamma: 0.98,
      targetUpdateInterval: 600,
      trainFreq: 16,
      gradientSteps: 8,
      explorationFraction: 0.2,
      explorationFinalEps: 0.07,
    },
    "gym:LunarLander-v3": { ...ACROBOT_DQN, ...DUELING_DQN, learningRate: linear(6.3e-4, 0) },
  },
  A3C: ASYNCHRONOUS,
  IMPALA: {
    ...ASYNCHRONOUS,
    // gSDE's narrow noise turns a little lag into very uneven importance weights.
    "Pendulum-v1": {
      ...ASYNCHRONOUS["Pendulum-v1"],
      queueSize: 0,
      traceLambda: 0.9,
      learningRate: linear(5e-4, 0),
    },
  },
  DDPG: DETERMINISTIC_ACTOR,
  TD3: DETERMINISTIC_ACTOR,
  SAC: {
    // Our own: the zoo has no SAC for discrete actions.
    "CartPole-v1": {
      timesteps: 20_000,
      learningRate: linear(2e-3, 0),
      tau: 0.05,
      policyKwargs: { netArch: [64, 64] },
    },
    "MountainCarContinuous-v0": MOUNTAIN_CAR_SAC,
    "Pendulum-v1": PENDULUM_SAC,
    "gym:HalfCheetah-v4": { timesteps: 1_000_000, learningStarts: 10_000 },
  },
  TQC: { "MountainCarContinuous-v0": MOUNTAIN_CAR_SAC, "Pendulum-v1": PENDULUM_SAC },
  ...CONTRIB_PRESETS,
};

/** Its `normalize` is as in the zoo: whether it was tuned under a VecNormalize, or with nothing scaled. */
export function presetFor(algorithm: string, env: unknown): Preset | undefined {
  return Object.entries(PRESETS[algorithm] ?? {}).find(([id]) => id === env)?.[1];
}
