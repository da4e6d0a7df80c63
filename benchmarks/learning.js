// Whether agents learn: node benchmarks/learning.js [TASK ...]. SEEDS=0,1,2 sets the seeds.
// A run ends once its score is reached, and is then scored on 100 episodes that did not choose
// the moment to stop.
import { ALGORITHMS, VecNormalize, evaluatePolicy, makeVecEnv } from "steady-rl";
import { TASKS } from "./learning-tasks.js";

async function train(task, seed) {
  const {
    algo,
    env: source,
    score,
    timesteps,
    every = timesteps / 25,
    trialEpisodes = 48,
    nEnvs = 1,
    normalize,
    policy = "MlpPolicy",
    ...options
  } = task;
  const scaling = normalize && { gamma: options.gamma ?? 0.99 };
  const wrap = (bare) => (scaling ? new VecNormalize(bare, scaling) : bare);
  const env = ALGORITHMS[algo].takesEnvSource
    ? { source, normalize: scaling }
    : wrap(await makeVecEnv(source, { nEnvs, seed }));
  const model = new ALGORITHMS[algo](policy, env, {
    ...options,
    normalize: false,
    seed,
    threads: 1,
  });
  const evaluate = async (nEvalEpisodes, envSeed) => {
    const fresh = await makeVecEnv(source, { nEnvs: 8, seed: envSeed });
    const { meanReward } = await evaluatePolicy(model, fresh, { nEvalEpisodes });
    await fresh.close();
    return meanReward;
  };
  let due = every < Infinity ? 0 : Infinity;
  const onUpdate = ({ numTimesteps }) => {
    if (numTimesteps < due) return true;
    due = numTimesteps + every;
    const fallsShort = async (episodes) => (await evaluate(episodes, numTimesteps)) < score;
    return fallsShort(8).then((short) => short || fallsShort(trialEpisodes));
  };
  const start = performance.now();
  await model.learn(timesteps, { callback: { onUpdate } });
  const seconds = (performance.now() - start) / 1000;
  const meanReward = await evaluate(100, 10_000_000);
  await model.getEnv().close();
  model.dispose();
  return { meanReward, timesteps: model.numTimesteps, seconds };
}

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(TASKS);
const unknown = names.find((name) => !Object.hasOwn(TASKS, name));
if (unknown) {
  console.error(`There is no task "${unknown}". The tasks are ${Object.keys(TASKS).join(", ")}.`);
  process.exit(1);
}

const seeds = (process.env.SEEDS ?? "0,1,2").split(",").map(Number);
for (const name of names) {
  const { mustFail = false, ...task } = TASKS[name];
  const rewards = [];
  for (const seed of seeds) {
    const { meanReward, timesteps, seconds } = await train(task, seed);
    console.log(
      `${name}, seed ${seed}: ${meanReward.toFixed(2)} after ${timesteps} steps, in ${seconds.toFixed(0)} s`,
    );
    rewards.push(meanReward);
  }
  const median = rewards.sort((a, b) => a - b)[rewards.length >> 1];
  console.log(
    `${name}: median ${median.toFixed(2)}, ${mustFail ? "must miss" : "needs"} ${task.score}`,
  );
  if (median < task.score !== mustFail) process.exitCode = 1;
}
