const workload = (algo, env, nEnvs, timesteps, options, rest) => ({
  algo,
  policy: "MlpPolicy",
  env,
  nEnvs,
  timesteps,
  options,
  learnedAt: null,
  ...rest,
});

/** Small, large and odd sizes with no target, and the algorithms and policies that SB3 lacks. */
export const UNTUNED_WORKLOADS = {
  "ppo-one-env": workload("ppo", "CartPole-v1", 1, 12_288, {}),
  "ppo-1024-envs": workload("ppo", "CartPole-v1", 1024, 196_608, {
    nSteps: 16,
    batchSize: 4096,
    nEpochs: 2,
  }),
  "ppo-odd": workload("ppo", "Acrobot-v1", 7, 30_000, {
    nSteps: 101,
    batchSize: 93,
    nEpochs: 3,
    policyKwargs: { netArch: [37, 101, 19] },
  }),
  "ppo-large": workload("ppo", "Pendulum-v1", 16, 16_384, {
    nSteps: 128,
    batchSize: 512,
    nEpochs: 3,
    policyKwargs: { netArch: [512, 512] },
  }),
  "ddpg-odd": workload("ddpg", "MountainCarContinuous-v0", 3, 4500, {
    batchSize: 77,
    learningStarts: 100,
    policyKwargs: { netArch: [90, 50] },
  }),
  "ppo-lstm": workload(
    "ppo",
    "CartPoleNoVel-v1",
    8,
    16_384,
    { nSteps: 128, batchSize: 256, nEpochs: 4, policyKwargs: { lstmHiddenSize: 64 } },
    { policy: "MlpLstmPolicy", inSb3: false },
  ),
  acktr: workload("acktr", "CartPole-v1", 8, 50_000, {}, { inSb3: false }),
  acer: workload("acer", "CartPole-v1", 8, 50_000, {}, { inSb3: false }),
};
