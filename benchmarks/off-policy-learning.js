// Whether the off-policy presets learn: node benchmarks/off-policy-learning.js [TASK ...]
// A run ends once its score is reached, on 100 episodes that did not choose the moment to stop.
import { ALGORITHMS, evaluatePolicy, makeVecEnv } from "steady-rl";
import { presetFor } from "../dist/lib/cli/training/presets.js";

const TASKS = {
  "dqn-cartpole": { algo: "dqn", env: "CartPole-v1", score: 475, every: 1024 },
  "dqn-mountain-car": { algo: "dqn", env: "MountainCar-v0", score: -110, every: 2000 },
  "sac-pendulum": { algo: "sac", env: "Pendulum-v1", score: -180, every: 500 },
  "td3-pendulum": { algo: "td3", env: "Pendulum-v1", score: -180, every: 500 },
  "ddpg-pendulum": { algo: "ddpg", env: "Pendulum-v1", score: -180, every: 500 },
  "sac-mountain-car": { algo: "sac", env: "MountainCarContinuous-v0", score: 90, every: 2000 },
};

async function train({ algo, env: id, score, every }, seed) {
  const Algorithm = ALGORITHMS[algo];
  const { timesteps, ...options } = presetFor(Algorithm.optionSchema.title, id);
  const model = new Algorithm("MlpPolicy", id, { ...options, seed, threads: 1 });
  const evaluate = async (nEvalEpisodes, envSeed) => {
    const env = await makeVecEnv(id, { nEnvs: 8, seed: envSeed });
    return (await evaluatePolicy(model, env, { nEvalEpisodes })).meanReward;
  };
  const callback = ({ numTimesteps }) => {
    if (numTimesteps % every !== 0 || numTimesteps <= model.options.learningStarts) return true;
    const fallsShort = async (episodes) => (await evaluate(episodes, numTimesteps)) < score;
    return fallsShort(8).then((short) => short || fallsShort(100));
  };
  await model.learn(timesteps, { callback });
  const meanReward = await evaluate(100, 1_000_000);
  model.dispose();
  return { meanReward, timesteps: model.numTimesteps };
}

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(TASKS);
for (const name of names) {
  const rewards = [];
  for (const seed of [0, 1, 2]) {
    const { meanReward, timesteps } = await train(TASKS[name], seed);
    console.log(`${name}, seed ${seed}: ${meanReward.toFixed(1)} after ${timesteps} steps`);
    rewards.push(meanReward);
  }
  const median = rewards.sort((a, b) => a - b)[1];
  console.log(`${name}: median ${median.toFixed(1)}, needs ${TASKS[name].score}`);
  if (median < TASKS[name].score) process.exitCode = 1;
}
