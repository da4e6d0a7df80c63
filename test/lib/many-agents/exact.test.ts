// What algorithms store and count, against what the world itself noted.
import { afterEach, describe, expect, test, vi } from "vitest";
import { A2C, A3C, ACER, DQN, IMPALA, PPO2, VecNormalize } from "steady-rl";
import { evaluatePolicy, makeMultiAgentVecEnv, recordExpert } from "steady-rl";
import { RolloutBuffer } from "../../../lib/buffers/rollout-buffer.js";
import Scrum, { Scripted } from "../../support/worlds.js";

afterEach(() => void vi.restoreAllMocks());

const sum = (values) => values.reduce((total, value) => total + value, 0);
const scrums = (options = {}) =>
  makeMultiAgentVecEnv(() => new Scrum(), { nEnvs: 2, seed: 5, ...options });
const livesOf = (env) => env.worlds.flatMap((world) => [...world.lives.values()]);

/** The rows that count, of each rollout that is finished from now on. */
function watchRollouts() {
  const rollouts = [];
  const { finish } = RolloutBuffer.prototype;
  vi.spyOn(RolloutBuffer.prototype, "finish").mockImplementation(function (...given) {
    finish.apply(this, given);
    if (!this.filled) return;
    const { input, advantages, returns, actions } = this.slots;
    const { data, shape } = input.observations[0];
    const rows = [...this.weights.keys()].filter((row) => this.weights[row] > 0);
    rollouts.push(
      rows.map((row) => ({
        key: data[row * shape[1]],
        action: actions.data[row],
        advantage: advantages.data[row],
        return: returns.data[row],
      })),
    );
  });
  return rollouts;
}

test("returns by hand, across turns, a time limit and a reward between turns", async () => {
  const script = [
    { observations: { a: [1] } },
    { observations: { b: [2] }, rewards: { a: 1 } },
    { observations: { a: [3] }, rewards: { a: 2, b: 4 } },
    { observations: { b: [4] }, rewards: { b: 8 } },
    {
      observations: { b: [5] },
      rewards: { a: 16 },
      terminated: { a: true },
      truncated: { b: true },
    },
  ];
  const options = {
    nSteps: 2,
    gamma: 0.5,
    gaeLambda: 1,
    normalize: false,
    policyKwargs: { netArch: [] },
  };
  const model = new A2C("MlpPolicy", new Scripted(script), options);
  // V(x) = 10 x
  const critic = Object.entries(model.getParameters()).find(
    ([, { shape }]) => shape.join() === "1,1",
  );
  model.setParameters({ [critic[0]]: { shape: [1, 1], data: [10] } }, { exactMatch: false });
  const rollouts = watchRollouts();
  await model.learn(4);
  // a: 16, and (1 + 2) + 16/2.      b: 0 + V(5)/2 = 25, and (4 + 8) + 25/2.
  expect(rollouts[0].map((row) => [row.key, row.return, row.advantage])).toEqual([
    [1, 11, 1],
    [2, 24.5, 4.5],
    [3, 16, -14],
    [4, 25, -15],
  ]);
  expect([model.numTimesteps, model.numEpisodes]).toEqual([4, 2]);
});

describe.each(["MlpPolicy", "MlpLstmPolicy"])("%s", (policy) => {
  const memory = policy === "MlpPolicy" ? {} : { lstmHiddenSize: 4 };
  const still = {
    seed: 1,
    learningRate: 0,
    normalize: false,
    policyKwargs: { netArch: [4], ...memory },
  };

  test.each([1, 7])(
    "with nSteps %i, each action is learned from once, with its advantage",
    async (nSteps) => {
      const [gamma, gaeLambda] = [0.9, 0.8];
      const env = await scrums();
      const sequences = policy === "MlpPolicy" ? {} : { sequenceLength: Math.min(nSteps, 3) };
      const options = {
        ...still,
        ...sequences,
        nSteps,
        gamma,
        gaeLambda,
        batchSize: 6,
        nEpochs: 1,
      };
      const model = new PPO2(policy, env, options);
      const rollouts = watchRollouts();
      const divergences = [];
      await model.learn(300, {
        callback: { onUpdate: ({ metrics }) => void divergences.push(metrics.approxKl) },
      });
      // The update sees what acting saw, memory included.
      expect(Math.max(...divergences)).toBeLessThan(1e-9);

      const stored = new Map(
        rollouts.flatMap((rows, i) => rows.map((row) => [row.key, { ...row, i }])),
      );
      expect(stored.size).toBe(rollouts.flat().length);
      const ended = livesOf(env).filter(({ end }) => end);
      expect(ended.length).toBeGreaterThan(50);
      for (const { steps, last } of ended) {
        let state = null;
        const values = [...steps.map((step) => step.observation), last].map((observation) => {
          if (!observation) return 0;
          const seen = model.inspect(observation, { state, actionMask: [1, 1, 1] });
          return ({ state } = seen).value;
        });
        steps.forEach(({ observation, action, reward }, t) => {
          const [row, next] = [observation, steps[t + 1]?.observation].map((one) =>
            stored.get(one?.[0]),
          );
          const later = next?.i === row.i ? gamma * gaeLambda * next.advantage : 0;
          expect(row.action).toBe(action);
          expect(row.advantage).toBeCloseTo(reward + gamma * values[t + 1] - values[t] + later, 4);
          expect(row.return).toBeCloseTo(row.advantage + values[t], 4);
        });
      }
    },
  );
});

test("a replay buffer holds each agent's own transitions", async () => {
  const env = await scrums();
  const model = new DQN("MlpPolicy", env, { learningStarts: 1e6, normalize: true, seed: 1 });
  await model.learn(300);
  const { replayBuffer } = model;
  const all = Array.from({ length: replayBuffer.size }, (_, i) => replayBuffer.at(i));
  const stored = new Map(all.map((one) => [one.observation[0], one]));
  expect(stored.size).toBe(all.length);
  for (const { steps, last, end } of livesOf(env).filter((life) => life.end)) {
    steps.forEach(({ observation, action, reward }, t) => {
      const next = steps[t + 1]?.observation;
      const one = stored.get(observation[0]);
      expect(one).toMatchObject({ action, reward, terminated: !next && end === "terminated" });
      if (next ?? last) expect([...one.nextObservation]).toEqual(next ?? last);
    });
  }
});

test.each(["the model's", "a VecNormalize's"])(
  "counts, logs and %s statistics have only real steps",
  async (whose) => {
    const env = await scrums();
    const given = whose === "the model's" ? env : new VecNormalize(env);
    const model = new A2C("MlpPolicy", given, { normalize: true, seed: 1, statsWindowSize: 1000 });
    const rows = [];
    await model.learn(300, { logWriters: [{ write: (row) => void rows.push(row) }] });
    const lives = livesOf(env);
    const ended = lives.filter(({ end }) => end);
    const steps = lives.flatMap((life) => life.steps);
    expect([model.numTimesteps, model.numEpisodes]).toEqual([steps.length, ended.length]);
    const lengths = ended.map((life) => life.steps.length);
    const rewards = ended.flatMap((life) => life.steps.map((step) => step.reward));
    expect(rows.at(-1).get("rollout/ep_len_mean")).toBeCloseTo(sum(lengths) / ended.length, 10);
    expect(rows.at(-1).get("rollout/ep_rew_mean")).toBeCloseTo(sum(rewards) / ended.length, 10);

    const next = env.worlds.flatMap((world) => Object.values(world.getState().acting));
    const seen = [...steps.map((step) => step.observation), ...next].map(([x]) => x);
    const { leafRms, retRms } = model.playing.preprocessing().normalizer;
    expect(leafRms[0].count).toBeCloseTo(seen.length, 2);
    expect(leafRms[0].mean[0]).toBeCloseTo(sum(seen) / seen.length, 5);
    const waiting = lives.length - ended.length - next.length;
    expect(retRms.count).toBeCloseTo(steps.length - waiting, 2);
  },
);

test("evaluation and recording take the first lives to begin, each with its own memory", async () => {
  const model = new PPO2("MlpLstmPolicy", new Scrum(), {
    seed: 1,
    policyKwargs: { lstmHiddenSize: 4 },
  });
  const env = await scrums({ nEnvs: 1 });
  const { episodeRewards } = await evaluatePolicy(model, env, { nEvalEpisodes: 20, seed: 3 });
  const lives = livesOf(env).slice(0, 20);
  const returns = lives.map(({ steps }) => sum(steps.map((step) => step.reward)));
  expect(episodeRewards.toSorted()).toEqual(returns.toSorted());
  [...env.worlds[0].lives].slice(0, 20).forEach(([id, { steps }]) => {
    const agent = model.agent({ deterministic: true });
    const actions = steps.map(({ observation }) =>
      agent.act(observation, env.worlds[0].actionMask(id)),
    );
    expect(actions).toEqual(steps.map((step) => step.action));
  });

  const dataset = await recordExpert(model, env, { nEpisodes: 20, seed: 3 });
  expect([...dataset.episodeRewards].toSorted()).toEqual(returns.toSorted());
  expect(dataset.size).toBe(sum(lives.map(({ steps }) => steps.length)));
});

test.each(Object.entries({ ACER, A3C, IMPALA }))(
  "%s refuses a world by name",
  async (_, Algorithm) => {
    const env = await scrums();
    expect(() => new Algorithm("MlpPolicy", env)).toThrow(
      `${Algorithm.name} cannot learn in a world`,
    );
  },
);
