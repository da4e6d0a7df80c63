/** Published settings for which our presets have others, by row. The zoo measures both. */
export const REPLACED = {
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
