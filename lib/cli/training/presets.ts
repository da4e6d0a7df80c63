import { linear } from "../../math/schedules.js";

type Preset = Readonly<Record<string, unknown>>;

/**
 * Tuned settings, by algorithm and env. The values are those of the RL Baselines3 Zoo, except for
 * continuous actions: the zoo explores those with gSDE, so they were tuned here without it.
 */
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
    "CartPole-v1": {
      timesteps: 100_000,
      nEnvs: 8,
      nSteps: 32,
      batchSize: 256,
      nEpochs: 20,
      gamma: 0.98,
      gaeLambda: 0.8,
      learningRate: linear(1e-3, 0),
      clipRange: linear(0.2, 0),
    },
    "MountainCar-v0": {
      timesteps: 1_000_000,
      nEnvs: 16,
      normalize: true,
      nSteps: 16,
      nEpochs: 4,
      gaeLambda: 0.98,
    },
    "MountainCarContinuous-v0": {
      timesteps: 100_000,
      nEnvs: 4,
      normalize: true,
      nSteps: 512,
      batchSize: 256,
      nEpochs: 4,
    },
    "Pendulum-v1": {
      timesteps: 200_000,
      nEnvs: 4,
      nSteps: 1024,
      batchSize: 128,
      nEpochs: 4,
      gamma: 0.9,
      learningRate: 1e-3,
    },
  },
  A2C: {
    "Acrobot-v1": { timesteps: 500_000, nEnvs: 16, normalize: true },
    "CartPole-v1": { timesteps: 500_000, nEnvs: 8 },
    "MountainCar-v0": { timesteps: 1_000_000, nEnvs: 16, normalize: true },
    "MountainCarContinuous-v0": { timesteps: 100_000, nEnvs: 4, normalize: true, nSteps: 100 },
    "Pendulum-v1": {
      timesteps: 1_000_000,
      nEnvs: 16,
      normalize: true,
      nSteps: 8,
      gamma: 0.9,
      gaeLambda: 0.9,
      vfCoef: 0.4,
      entCoef: 0.01,
      learningRate: linear(2e-3, 0),
    },
  },
};

export function presetFor(algorithm: string, env: unknown): Preset | undefined {
  return Object.entries(PRESETS[algorithm] ?? {}).find(([id]) => id === env)?.[1];
}
