import { describe, expect, test } from "vitest";
import {
  A2C,
  ACER,
  ACKTR,
  Box,
  Dict,
  Discrete,
  MultiBinary,
  MultiDiscrete,
  PPO2,
  evaluatePolicy,
  makeVecEnv,
} from "steady-rl";
import { MaskedQuiz, Quiz } from "../support/tasks.js";

const SEEDS = [0, 1, 2, 3, 4];

async function score(Class, source, { nEnvs, timesteps, options, nEvalEpisodes = 20 }) {
  const model = new Class("MlpPolicy", await makeVecEnv(source, { nEnvs }), options);
  await model.learn(timesteps);
  const env = await makeVecEnv(source, { nEnvs: 10, seed: 1000 });
  const { meanReward } = await evaluatePolicy(model, env, { nEvalEpisodes });
  model.dispose();
  return meanReward;
}

async function scores(Class, source, run, seeds = SEEDS) {
  const results = [];
  for (const seed of seeds)
    results.push(await score(Class, source, { ...run, options: { ...run.options, seed } }));
  return results.sort((a, b) => a - b);
}

test("PPO2 with its defaults solves CartPole within 200,000 steps, for 4 of 5 seeds", async () => {
  // The budget's whole rollouts: 12 · 8 · 2048.
  const [, secondWorst] = await scores(PPO2, "CartPole-v1", { nEnvs: 8, timesteps: 196_608 });
  expect(secondWorst).toBeGreaterThanOrEqual(475);
});

test("A2C with its defaults solves CartPole, for the median of 5 seeds", async () => {
  const [, , median] = await scores(A2C, "CartPole-v1", { nEnvs: 8, timesteps: 200_000 });
  expect(median).toBeGreaterThanOrEqual(475);
});

test("PPO2 swings the pendulum up, for the median of 3 seeds", async () => {
  const options = { nSteps: 1024, gamma: 0.9, learningRate: 1e-3 };
  const run = { nEnvs: 4, timesteps: 100_000, options, nEvalEpisodes: 50 };
  const [, median] = await scores(PPO2, "Pendulum-v1", run, [0, 1, 2]);
  // Doing nothing scores about −1,200.
  expect(median).toBeGreaterThan(-250);
});

const matches = (shown, action) =>
  shown.filter((value, i) => value === action[i]).length / shown.length;
const copying =
  (space, reward = matches) =>
  () =>
    new Quiz(space, space, reward);

const QUIZZES = {
  Discrete: copying(new Discrete(5, { start: -2 }), (shown, action) => Number(shown === action)),
  MultiDiscrete: copying(new MultiDiscrete([2, 2, 4])),
  MultiBinary: copying(new MultiBinary(4)),
  Box: copying(
    new Box({ low: -1, high: 1, shape: [2] }),
    ([a, b], [x, y]) => 1 - (a - x) ** 2 - (b - y) ** 2,
  ),
  "Dict observations with an image": () =>
    new Quiz(
      new Dict({
        flip: new Discrete(2),
        pixels: new Box({ low: 0, high: 255, shape: [2, 2, 1], dtype: "uint8" }),
      }),
      new MultiBinary(2),
      ({ flip, pixels }, action) => matches([flip, Number(pixels[3] > 127)], action),
    ),
  masks: () => new MaskedQuiz(),
};

describe.each([
  // At three times its default rate, one seed in forty unlearns an answer that it had found.
  ["PPO2", PPO2, { nSteps: 64 }],
  ["A2C", A2C, { learningRate: 2e-3 }],
  ["ACKTR", ACKTR, { policyKwargs: { netArch: [16] } }],
])("%s", (_name, Class, options) => {
  test.each(Object.keys(QUIZZES))("learns a one-step task on %s", async (quiz) => {
    const run = { nEnvs: 8, timesteps: 20_000, nEvalEpisodes: 200 };
    const reward = await score(Class, QUIZZES[quiz], { ...run, options: { ...options, seed: 0 } });
    expect(reward).toBeGreaterThan(0.9);
  });
});

test("ACKTR learns an action of a choice and a number", async () => {
  const space = new Dict({
    choice: new Discrete(3),
    number: new Box({ low: -1, high: 1, shape: [1] }),
  });
  const reward = (shown, { choice, number }) =>
    Number(shown.choice === choice) - (shown.number[0] - number[0]) ** 2;
  const options = { seed: 0, policyKwargs: { netArch: [16] } };
  const run = { nEnvs: 8, timesteps: 20_000, nEvalEpisodes: 200, options };
  expect(await score(ACKTR, copying(space, reward), run)).toBeGreaterThan(0.9);
});

test("ACER learns under masks", async () => {
  const options = {
    seed: 0,
    replayStart: 100,
    learningRate: 1e-2,
    policyKwargs: { netArch: [16] },
  };
  const run = { nEnvs: 8, timesteps: 20_000, nEvalEpisodes: 200, options };
  expect(await score(ACER, QUIZZES.masks, run)).toBeGreaterThan(0.9);
});
