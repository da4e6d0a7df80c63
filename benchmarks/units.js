// Whether units matter: each algorithm learns one small task in several units, on 5 seeds.
// node benchmarks/units.js [ALGO ...]. Rewards are printed in the plain units, in which random
// play gets −5.6 and the best play −0.44.
import { ALGORITHMS, evaluatePolicy, makeVecEnv } from "steady-rl";

const CART = { module: new URL("../test/support/units-env.js", import.meta.url).href };
const SEEDS = [0, 1, 2, 3, 4];

const UNITS = {
  Plain: {},
  "All × 1e-6": { observations: 1e-6, rewards: 1e-6, actions: 1e-6 },
  "All × 1e6": { observations: 1e6, rewards: 1e6, actions: 1e6 },
  "Mixed, and offset by 1e6": { observations: 1e-3, offset: 1e6, rewards: 1e4, actions: 1e-2 },
};

/** Each algorithm takes those that it has. */
const BRIEF = { threads: 1, batchSize: 32, nWorkers: 1, policyKwargs: { netArch: [32] } };
const DISCRETE = ["ACER", "DQN", "QRDQN"];
const QUICK_Q = { learningRate: 1e-3, targetUpdateInterval: 100 };
const PARTICULAR = { PPO2: { nSteps: 64 }, TRPO: { nSteps: 64 }, DQN: QUICK_Q, QRDQN: QUICK_Q };

async function run(Class, units, seed) {
  const { properties } = Class.optionSchema;
  const envOptions = { ...units, discrete: DISCRETE.includes(Class.name) };
  const replays = "learningStarts" in properties;
  const env = await makeVecEnv(CART, { nEnvs: replays ? 1 : 8, envOptions, seed: 100 * seed });
  const brief = Object.entries(BRIEF).filter(([name]) => name in properties);
  const options = { ...Object.fromEntries(brief), ...PARTICULAR[Class.name], seed };
  const given = Class.takesEnvSource ? { source: CART, envOptions } : env;
  const model = await new Class("MlpPolicy", given, options).learn(replays ? 3000 : 20_000);
  const { meanReward } = await evaluatePolicy(model, env, { nEvalEpisodes: 96, seed: 1_000_000 });
  await model.getEnv().close();
  model.dispose();
  return meanReward / (units.rewards ?? 1);
}

const playsAlone = (name) => name !== "alphazero";
const names =
  process.argv.length > 2 ? process.argv.slice(2) : Object.keys(ALGORITHMS).filter(playsAlone);
console.log(`| Algorithm | ${Object.keys(UNITS).join(" | ")} |`);
for (const Class of new Set(names.map((name) => ALGORITHMS[name]))) {
  const cells = [];
  for (const units of Object.values(UNITS)) {
    const rewards = [];
    for (const seed of SEEDS) rewards.push(await run(Class, units, seed));
    const sorted = rewards.sort((a, b) => a - b).map((reward) => reward.toFixed(2));
    cells.push(`${sorted[SEEDS.length >> 1]} (${sorted[0]} to ${sorted.at(-1)})`);
  }
  console.log(`| ${Class.name} | ${cells.join(" | ")} |`);
}
