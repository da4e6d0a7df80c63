// What GAIL and curiosity achieve, and what they cost beside plain PPO2.
//   node benchmarks/learned-rewards.js gail|rnd|speed [--seeds 0,1,2,3,4] [--options JSON]
import { parseArgs } from "node:util";
import {
  Box,
  Discrete,
  GAIL,
  PPO2,
  Random,
  evaluatePolicy,
  makeVecEnv,
  recordExpert,
  rnd,
} from "steady-rl";

const { positionals, values: flags } = parseArgs({
  allowPositionals: true,
  options: {
    seeds: { type: "string", default: "0,1,2,3,4" },
    options: { type: "string", default: "{}" },
  },
});
const seeds = flags.seeds.split(",").map(Number);
const changes = JSON.parse(flags.options);
const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];
const EVALUATION = { nEvalEpisodes: 50, seed: 10_000 };

/** Four rooms in a row, joined by doors in opposite corners. Only the far corner pays. */
class Rooms {
  observationSpace = new Box({ low: 0, high: 31, shape: [2] });
  actionSpace = new Discrete(4);
  #place;
  #steps;

  reset() {
    [this.#place, this.#steps] = [[0, 0], 0];
    return { observation: this.#place };
  }

  step(action) {
    const x = this.#place[0] + [1, -1, 0, 0][action];
    const y = this.#place[1] + [0, 0, 1, -1][action];
    const isWall = x % 8 === 7 && y !== (x % 16 === 7 ? 6 : 0);
    if (x >= 0 && x < 31 && y >= 0 && y < 7 && !isWall) this.#place = [x, y];
    const terminated = this.#place[0] === 30 && this.#place[1] === 0;
    const truncated = ++this.#steps >= 150;
    return { observation: this.#place, reward: +terminated, terminated, truncated };
  }
}

/** With every default, but that a rollout's 2,048 steps come from 8 envs. */
async function train(Class, source, timesteps, options) {
  const env = await makeVecEnv(source, { nEnvs: 8 });
  return new Class("MlpPolicy", env, { nSteps: 256, threads: 1, ...options }).learn(timesteps);
}

async function score(model, source, deterministic = true) {
  const { meanReward } = await evaluatePolicy(model, await makeVecEnv(source, { nEnvs: 10 }), {
    ...EVALUATION,
    deterministic,
  });
  return meanReward;
}

async function randomScore(id) {
  const env = await makeVecEnv(id);
  const random = new Random(0);
  const { episodeRewards } = await recordExpert(() => env.actionSpace.sample(random), env, {
    nEpisodes: 50,
    seed: EVALUATION.seed,
  });
  return episodeRewards.reduce((sum, x) => sum + x) / episodeRewards.length;
}

/** How PPO2 becomes each expert. GAIL has none of these options. */
const EXPERTS = {
  "CartPole-v1": { expertSteps: 100_000 },
  "Acrobot-v1": { expertSteps: 150_000 },
  "Pendulum-v1": { expertSteps: 200_000, gamma: 0.9, learningRate: 1e-3 },
};

async function imitate() {
  const timesteps = 500_000;
  for (const [id, { expertSteps, ...options }] of Object.entries(EXPERTS)) {
    const expert = await train(PPO2, id, expertSteps, { ...options, seed: 1000 });
    const [floor, ceiling] = [await randomScore(id), await score(expert, id)];
    const shares = [];
    for (const seed of seeds) {
      const expertDataset = await recordExpert(expert, id, {
        nEpisodes: 10,
        seed: 100 * (seed + 200),
      });
      const model = await train(GAIL, id, timesteps, { expertDataset, seed, ...changes });
      shares.push((100 * ((await score(model, id)) - floor)) / (ceiling - floor));
      model.dispose();
    }
    console.log(
      `${id}, ${timesteps} steps: random ${floor.toFixed(0)}, expert ${ceiling.toFixed(0)}. ` +
        `GAIL has ${median(shares).toFixed(0)}% of the gain (${shares.map((x) => x.toFixed(0)).join(", ")})`,
    );
  }
}

/** The rooms are solved where nine in ten episodes reach the far corner. Both agents sample their actions. */
async function explore() {
  const [source, timesteps] = [() => new Rooms(), 400_000];
  for (const options of [{}, { intrinsicReward: rnd(), ...changes }]) {
    const scores = [];
    for (const seed of seeds) {
      const model = await train(PPO2, source, timesteps, { ...options, seed });
      scores.push(await score(model, source, false));
      model.dispose();
    }
    console.log(
      `${timesteps} steps ${options.intrinsicReward ? "with" : "without"} rnd(): solved on ` +
        `${scores.filter((x) => x >= 0.9).length} of ${seeds.length} seeds (${scores.join(", ")})`,
    );
  }
}

/** Steps per second of CPU time on one thread, with constructing and compiling, in turns. */
async function speed() {
  const [id, timesteps] = ["CartPole-v1", 102_400];
  const expertDataset = await recordExpert(([, , angle, spin]) => +(angle + spin > 0), id, {
    seed: 0,
  });
  const runs = {
    PPO2: [PPO2, {}],
    "PPO2 with rnd()": [PPO2, { intrinsicReward: rnd() }],
    GAIL: [GAIL, { expertDataset }],
  };
  const rates = {};
  for (const seed of seeds) {
    for (const [name, [Class, options]] of Object.entries(runs)) {
      const start = process.cpuUsage();
      (await train(Class, id, timesteps, { ...options, seed })).dispose();
      const { user, system } = process.cpuUsage(start);
      (rates[name] ??= []).push((1e6 * timesteps) / (user + system));
    }
  }
  for (const name in rates) console.log(`${name}: ${median(rates[name]).toFixed(0)} steps/s`);
}

await { gail: imitate, rnd: explore, speed }[positionals[0]]();
