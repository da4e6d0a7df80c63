// PPO2 on Gymnasium's LunarLander with the RL Zoo's settings: node benchmarks/lunar-lander.js [seed]
// STEADY_RL_PYTHON must have gymnasium, box2d-py and pygame.
import { PPO2, evaluatePolicy, makeVecEnv } from "steady-rl";

const TIMESTEPS = 1_000_000;
const SOLVED = 200;
const OPTIONS = {
  nSteps: 1024,
  batchSize: 64,
  gaeLambda: 0.98,
  gamma: 0.999,
  nEpochs: 4,
  entCoef: 0.01,
};

const seed = Number(process.argv[2] ?? 0);
const env = await makeVecEnv("gym:LunarLander-v3", { nEnvs: 16, seed });
const start = performance.now();
const model = await new PPO2("MlpPolicy", env, { ...OPTIONS, seed }).learn(TIMESTEPS);
const seconds = (performance.now() - start) / 1000;
const { meanReward, stdReward } = await evaluatePolicy(model, env, { nEvalEpisodes: 96 });
await env.close();

console.log(
  `Reward ${meanReward.toFixed(0)} ± ${stdReward.toFixed(0)} (solved at ${SOLVED}) after ` +
    `${model.numTimesteps} steps in ${seconds.toFixed(0)} s.`,
);
if (meanReward < SOLVED) process.exitCode = 1;
