import { linear } from "steady-rl";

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

/** Published settings for which our presets have others, by row. The zoo measures both. */
export const REPLACED = {
  "a2c/Pendulum-v1/sb2": A2C_PENDULUM,
  "a2c/Pendulum-v1/sb3": A2C_PENDULUM,
  "ppo/Pendulum-v1/sb2": PPO_PENDULUM,
  "ppo/Pendulum-v1/sb3": PPO_PENDULUM,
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
