const SMALL_ARS = {
  timesteps: 500_000,
  normalize: true,
  learningRate: 0.018,
  nDelta: 4,
  nTop: 1,
  deltaStd: 0.1,
  zeroPolicy: false,
  policyKwargs: { netArch: [16] },
};

const TRPO = { timesteps: 100_000, nEnvs: 2, nSteps: 1024 };

/** The presets of the algorithms that come from sb3-contrib. See `PRESETS`. */
export const CONTRIB_PRESETS = {
  QRDQN: {
    "Acrobot-v1": {
      timesteps: 100_000,
      learningRate: 6.3e-4,
      batchSize: 128,
      bufferSize: 50_000,
      learningStarts: 0,
      targetUpdateInterval: 250,
      gradientSteps: -1,
      explorationFraction: 0.12,
      explorationFinalEps: 0.1,
      policyKwargs: { netArch: [256, 256], nQuantiles: 25 },
    },
    "CartPole-v1": {
      timesteps: 50_000,
      learningRate: 2.3e-3,
      batchSize: 64,
      bufferSize: 100_000,
      learningStarts: 1000,
      targetUpdateInterval: 10,
      trainFreq: 256,
      gradientSteps: 128,
      explorationFraction: 0.16,
      explorationFinalEps: 0.04,
      policyKwargs: { netArch: [256, 256], nQuantiles: 10 },
    },
    "MountainCar-v0": {
      timesteps: 120_000,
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
      policyKwargs: { netArch: [256, 256], nQuantiles: 25 },
    },
  },
  CrossQ: {
    "MountainCarContinuous-v0": {
      timesteps: 50_000,
      learningRate: 7e-4,
      bufferSize: 50_000,
      trainFreq: 32,
      gradientSteps: 32,
      gamma: 0.9999,
      useSde: true,
      policyDelay: 2,
      policyKwargs: { useExpln: true, logStdInit: -1, netArch: [64, 64] },
    },
    "Pendulum-v1": { timesteps: 20_000, policyDelay: 2, policyKwargs: { netArch: [256, 256] } },
  },
  TRPO: {
    "Acrobot-v1": { ...TRPO, normalize: true },
    "CartPole-v1": {
      ...TRPO,
      nSteps: 512,
      batchSize: 512,
      cgDamping: 1e-3,
      gaeLambda: 0.98,
      nCriticUpdates: 20,
    },
    "MountainCar-v0": { ...TRPO, normalize: true, nCriticUpdates: 20 },
    "MountainCarContinuous-v0": {
      timesteps: 50_000,
      nEnvs: 2,
      normalize: true,
      useSde: true,
      sdeSampleFreq: 4,
    },
    "Pendulum-v1": { ...TRPO, gamma: 0.9, nCriticUpdates: 15, useSde: true, sdeSampleFreq: 4 },
  },
  ARS: {
    "Acrobot-v1": SMALL_ARS,
    "CartPole-v1": { timesteps: 50_000, policy: "LinearPolicy", nDelta: 2 },
    "MountainCar-v0": { ...SMALL_ARS, nDelta: 8 },
    "MountainCarContinuous-v0": { ...SMALL_ARS, deltaStd: 0.2 },
    // Its episodes are all of one length, so the whole population can play at once without waste.
    // Not the zoo's, with which most seeds never learn to balance.
    "Pendulum-v1": {
      ...SMALL_ARS,
      timesteps: 2_000_000,
      nEnvs: 16,
      nDelta: 8,
      nTop: 8,
      deltaStd: 0.2,
      learningRate: 0.07,
      policyKwargs: { netArch: [32] },
    },
  },
};
