// Sets the default beside `normalize: false` on each task, for PPO2 and SAC: the median of 5 seeds.
// node benchmarks/suite/normalize.js [--algo SAC] [--tasks tuned|set-aside|NAME,…] [--seeds 5]
import { parseArgs } from "node:util";
import { PPO2, SAC, evaluatePolicy, makeVecEnv } from "steady-rl";
import { TASKS, scoringOf, shareOf } from "./tasks.js";

/** Short runs. SAC's networks are narrower than its default, which would take 20 times as long. */
const RUNS = {
  PPO2: { Class: PPO2, nEnvs: 8, timesteps: 100_000, options: { nSteps: 256 } },
  SAC: {
    Class: SAC,
    nEnvs: 4,
    timesteps: 40_000,
    options: { batchSize: 128, policyKwargs: { netArch: [64, 64] } },
  },
};

const { values } = parseArgs({
  options: {
    algo: { type: "string", default: "PPO2,SAC" },
    tasks: { type: "string", default: "tuned,set-aside" },
    seeds: { type: "string", default: "5" },
  },
});

async function run(task, { Class, nEnvs, timesteps, options }, normalize, seed) {
  const env = await makeVecEnv(task.env, { nEnvs, seed: 100 * seed });
  try {
    const model = new Class("MlpPolicy", env, { ...options, normalize, seed, threads: 1 });
    await model.learn(timesteps);
    const scoring = { nEvalEpisodes: 24, seed: scoringOf(task).seed };
    const { meanReward } = await evaluatePolicy(model, env, scoring);
    model.dispose();
    return shareOf(task, meanReward);
  } finally {
    await env.close();
  }
}

async function cell(task, settings, normalize) {
  const shares = [];
  for (let seed = 0; seed < Number(values.seeds); seed++) {
    shares.push(await run(task, settings, normalize, seed));
  }
  const percents = shares.sort((a, b) => a - b).map((share) => Math.round(100 * share));
  return `${percents[percents.length >> 1]} (${percents[0]} to ${percents.at(-1)})`;
}

const wanted = values.tasks.split(",");
console.log("| Task | Algorithm | Default | `normalize: false` |\n| --- | --- | --- | --- |");
for (const task of TASKS) {
  const group = task.setAside ? "set-aside" : "tuned";
  if (!wanted.includes(group) && !wanted.includes(task.name)) continue;
  for (const algo of values.algo.split(",")) {
    const cells = [];
    try {
      for (const normalize of [true, false]) cells.push(await cell(task, RUNS[algo], normalize));
    } catch (error) {
      // SAC takes no mixed actions.
      if (error.name !== "SpaceError") throw error;
      continue;
    }
    const name = task.setAside ? `${task.name} (set aside)` : task.name;
    console.log(`| ${name} | ${algo} | ${cells.join(" | ")} |`);
  }
}
