// The figures of docs/many-agents.md, on one thread:
//   node benchmarks/many-agents.js tic-tac-toe|rock-paper-scissors|connect-four [SEED ...]
//   node benchmarks/many-agents.js speed
// OPTIONS='{"entCoef":0.01}', ENVS and STEPS replace a task's own.
import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { Box, Discrete, PPO2, Random, linear } from "steady-rl";
import { makeMultiAgentVecEnv, makeVecEnv, playMatch } from "steady-rl";
import { presetFor } from "#build/cli/training/presets.js";
import { playerOf, twoPlies } from "./games/opponents.js";
import { lossesText } from "./games/tic-tac-toe.js";

const cpuSeconds = () => (process.cpuUsage().user + process.cpuUsage().system) / 1e6;
const percent = (share) => `${(100 * share).toFixed(1)}%`;

/** Rock beats scissors for 2, so the equilibrium is ¼ rock, ½ paper and ¼ scissors. */
const PAYOFFS = [
  [0, -1, 2],
  [1, 0, -1],
  [-2, 1, 0],
];

class BiasedRockPaperScissors {
  observationSpace = new Discrete(1);
  actionSpace = new Discrete(3);
  maxAgents = 2;
  reset = () => ({ observations: { a: 0, b: 0 } });
  step = ({ a, b }) => ({
    observations: {},
    rewards: { a: PAYOFFS[a][b], b: PAYOFFS[b][a] },
    terminated: { a: true, b: true },
  });
}

const { policy, nEnvs, timesteps, ...preset } = presetFor("PPO2", "ConnectFour-v0");

const TASKS = {
  "tic-tac-toe": {
    source: "TicTacToe-v0",
    steps: 5_000_000,
    options: {
      nSteps: 32,
      batchSize: 256,
      nEpochs: 4,
      entCoef: 0.2,
      learningRate: linear(3e-3, 0),
    },
    report: (model) => lossesText(playerOf(model.agent({ deterministic: true }))),
  },

  "rock-paper-scissors": {
    source: () => new BiasedRockPaperScissors(),
    steps: 1_000_000,
    options: {
      ...{ nSteps: 32, batchSize: 1024, nEpochs: 2, entCoef: 0.15, learningRate: 1e-3 },
      selfPlay: { snapshotEvery: 5000, window: 100 },
    },
    report({ pastSelves }) {
      const draws = pastSelves.flatMap((one) => {
        const agent = one.agent({ seed: one.timesteps });
        return Array.from({ length: 1000 }, () => agent.act(0));
      });
      const mix = [0, 1, 2].map(
        (move) => draws.filter((one) => one === move).length / draws.length,
      );
      const gains = PAYOFFS.map((row) => row.reduce((sum, payoff, i) => sum + payoff * mix[i], 0));
      return `the pool plays ${mix.map(percent).join(", ")}, and a best reply gains ${Math.max(...gains).toFixed(3)}`;
    },
  },

  "connect-four": {
    source: "ConnectFour-v0",
    policy,
    nEnvs,
    steps: timesteps,
    options: preset,
    async report(model, seed) {
      const random = new Random(seed, "two plies");
      const opponent = (_observation, _mask, { world }) => twoPlies(world, random);
      const options = { games: 1000, deterministic: true, seed };
      const { wins, draws } = await playMatch(model, opponent, "ConnectFour-v0", options);
      return `wins ${percent(wins / 1000)} and draws ${percent(draws / 1000)} against two plies`;
    },
  },
};

async function train(task, seed) {
  const { source, policy = "MlpPolicy", nEnvs = 16, steps, options, report } = task;
  const total = Number(process.env.STEPS ?? steps);
  const env = await makeMultiAgentVecEnv(source, {
    nEnvs: Number(process.env.ENVS ?? nEnvs),
    seed,
  });
  const given = { selfPlay: true, ...options, ...JSON.parse(process.env.OPTIONS ?? "{}") };
  const model = new PPO2(policy, env, { ...given, seed, threads: 1 });
  const start = cpuSeconds();
  await model.learn(total);
  const spent = `${model.numTimesteps} steps, ${(cpuSeconds() - start).toFixed(0)} CPU seconds`;
  console.log(`seed ${seed}, ${spent}: ${await report(model, seed)}`);
}

const SPACES = {
  observationSpace: new Box({ low: -100, high: 100, shape: [4] }),
  actionSpace: new Discrete(2),
};
const [ROWS, LIFE] = [1000, 100];

/** A walker who is paid for going right. */
class Walker {
  observationSpace = SPACES.observationSpace;
  actionSpace = SPACES.actionSpace;

  reset() {
    this.x = this.steps = 0;
    return { observation: [0, 0, 0, 1] };
  }

  step(action) {
    const observation = [(this.x += action - 0.5), ++this.steps, action, 1];
    return { observation, reward: action, terminated: this.steps === LIFE, truncated: false };
  }
}

/** So many walkers in one world. */
class Walkers {
  observationSpace = SPACES.observationSpace;
  actionSpace = SPACES.actionSpace;

  constructor(maxAgents) {
    this.maxAgents = maxAgents;
    this.walkers = Array.from({ length: maxAgents }, (_, i) => [`w${i}`, new Walker()]);
  }

  reset() {
    const all = this.walkers.map(([id, walker]) => [id, walker.reset().observation]);
    return { observations: Object.fromEntries(all) };
  }

  step(actions) {
    const result = { observations: {}, rewards: {}, terminated: {} };
    for (const [id, walker] of this.walkers) {
      const { observation, reward, terminated } = walker.step(actions[id]);
      result.observations[id] = observation;
      result.rewards[id] = reward;
      if (terminated) result.terminated[id] = true;
    }
    return result;
  }
}

/** Timesteps for each CPU second, after a warm-up: of PPO2's `learn`, and of the envs alone. */
async function speedOf(agents) {
  const source = agents === 1 ? () => new Walker() : () => new Walkers(agents);
  const env = await makeVecEnv(source, { nEnvs: ROWS / agents });
  const options = { nSteps: 32, batchSize: 1000, nEpochs: 4, seed: 0, threads: 1 };
  const model = new PPO2("MlpPolicy", env, options);
  const actions = model.predict(await env.reset()).action;
  const stepAlone = async (timesteps) => {
    for (let i = 0; i < timesteps; i += ROWS) await env.step(actions);
  };
  const speeds = [];
  for (const run of [(timesteps) => model.learn(timesteps), stepAlone]) {
    await run(64_000);
    const start = cpuSeconds();
    await run(320_000);
    speeds.push(320_000 / (cpuSeconds() - start));
  }
  return speeds;
}

const [task, ...given] = process.argv.slice(2);
if (task === "--speed-of") console.log(JSON.stringify(await speedOf(Number(given[0]))));
else if (task === "speed") {
  const sizes = [1, 2, 10, 100, 500];
  const one = (agents) =>
    JSON.parse(
      execFileSync(process.execPath, [fileURLToPath(import.meta.url), "--speed-of", agents]),
    );
  const rounds = Array.from({ length: Number(process.env.REPEATS ?? 3) }, () => sizes.map(one));
  const median = (i, kind) =>
    rounds.map((round) => round[i][kind]).sort((a, b) => a - b)[rounds.length >> 1];
  sizes.forEach((agents, i) => {
    const text = (kind) =>
      `${Math.round(median(i, kind))} (${percent(median(i, kind) / median(0, kind))})`;
    console.log(`${agents} in each: learn ${text(0)}, envs alone ${text(1)}`);
  });
} else if (task in TASKS) {
  for (const seed of given.length > 0 ? given : [0, 1, 2]) await train(TASKS[task], Number(seed));
} else throw new Error(`Name one of ${Object.keys(TASKS).join(", ")} and speed.`);
