import { expect, test } from "vitest";
import {
  Box,
  DDPG,
  DQN,
  Discrete,
  NormalActionNoise,
  OrnsteinUhlenbeckActionNoise,
  SAC,
  TD3,
  makeVecEnv,
} from "steady-rl";
import { UNIT, create, setAll } from "../../../support/small-models.js";
import { Script } from "../../../support/tasks.js";

const mean = (values) => values.reduce((a, b) => a + b) / values.length;
const bounds = new Box({ low: 2, high: 10, shape: [1] });

test.each([SAC, TD3])(
  "%o stores the action 8 of a Box from 2 to 10 as 0.5, before and after learningStarts",
  async (Class) => {
    const env = new Script([{}], bounds);
    const model = create(Class, env, { learningStarts: 20, gradientSteps: 0 });
    const half = [Math.atanh(0.5)];
    setAll(model, {
      "actor.mu.bias": half,
      "actor.mu.0.bias": half,
      "actor.log_std.bias": [-20],
    });
    await model.learn(22);
    [...model.replayBuffer].forEach(({ action, scaledAction }, i) => {
      expect(action[0]).toBeCloseTo(env.actions[i][0], 5);
      expect(scaledAction[0]).toBeCloseTo((env.actions[i][0] - 6) / 4, 6);
    });
    const warmUp = env.actions.slice(0, 20).map(([x]) => x);
    expect([Math.min(...warmUp) < 4, Math.max(...warmUp) > 8]).toEqual([true, true]);
    expect(env.actions[20][0]).toBeCloseTo(8, 5);
    expect(model.replayBuffer.at(20).scaledAction[0]).toBeCloseTo(0.5, 6);
  },
);

test("outputs of −1 and 1 reach the env as each element's own bounds", async () => {
  const env = new Script([{}], new Box({ low: [2, 2, -3], high: [10, 10, -3] }));
  const model = create(DDPG, env, { gradientSteps: 0 });
  setAll(model, { "actor.mu.0.bias": [-50, 50, 1] });
  await model.learn(1);
  expect([...env.actions[0]]).toEqual([2, 10, -3]);
  expect([...model.predict([0]).action]).toEqual([2, 10, -3]);
  expect([...model.replayBuffer.at(0).scaledAction]).toEqual([-1, 1, 0]);
});

test("Gaussian noise is in units of half the range", async () => {
  const env = new Script([{}], bounds);
  const actionNoise = new NormalActionNoise({ mean: 0.25, sigma: [0.1] });
  const model = create(TD3, env, { gradientSteps: 0, trainFreq: 2000, actionNoise });
  setAll(model);
  await model.learn(2000);
  const actions = env.actions.map(([x]) => x);
  expect(mean(actions)).toBeCloseTo(7, 1);
  expect(Math.sqrt(mean(actions.map((x) => (x - 7) ** 2)))).toBeCloseTo(0.4, 1);
});

test("Ornstein-Uhlenbeck noise drifts in each env, and starts again with that env's episode", async () => {
  const scripts = [new Script([{}, { truncated: true }], UNIT), new Script([{}], UNIT)];
  const actionNoise = new OrnsteinUhlenbeckActionNoise({ mean: 1, sigma: 0, theta: 1, dt: 0.5 });
  const model = create(DDPG, await makeVecEnv((i) => scripts[i], { nEnvs: 2 }), {
    gradientSteps: 0,
    actionNoise,
  });
  setAll(model);
  await model.learn(8);
  expect(scripts.map((script) => script.actions.map(([x]) => x))).toEqual([
    [0.5, 0.75, 0.5, 0.75],
    [0.5, 0.75, 0.875, 0.9375],
  ]);
});

test.each([
  [-1, "aaaabbbb"],
  [3, "aaabcccd"],
])("gSDE with sdeSampleFreq %i holds its noise", async (sdeSampleFreq, pattern) => {
  const env = Object.assign(new Script([{ observation: [1] }], UNIT), {
    reset: () => ({ observation: [1] }),
  });
  await create(SAC, env, { useSde: true, sdeSampleFreq, trainFreq: 4, gradientSteps: 0 }).learn(8);
  const actions = env.actions.map(([x]) => x);
  expect(actions.map((x) => "abcdefgh"[[...new Set(actions)].indexOf(x)]).join("")).toBe(pattern);
});

test.each([
  ["linear", [0.52, 0.04, 0.04, 0.04]],
  ["exponential", [0.2, 0.04, 0.04, 0.04]],
])(
  "a %s ε falls over explorationFraction, and that share of actions is random",
  async (explorationDecay, rates) => {
    const env = new Script([{}], new Discrete(50, { start: 7 }));
    const model = create(DQN, env, {
      explorationDecay,
      explorationFraction: 0.5,
      explorationFinalEps: 0.04,
      trainFreq: 1000,
      gradientSteps: 0,
    });
    setAll(model);
    const logged = [];
    await model.learn(4000, {
      callback: { onUpdate: ({ metrics }) => void logged.push(metrics.explorationRate) },
    });
    expect(logged).toEqual(rates.map((rate) => expect.closeTo(rate, 6)));
    const randomShare = (actions) => mean(actions.map((action) => Number(action !== 7)));
    expect(randomShare(env.actions.slice(0, 100))).toBeGreaterThan(0.8);
    expect(Math.abs(randomShare(env.actions.slice(2000)) - 0.04)).toBeLessThan(0.018);
    const predictions = () => Array.from({ length: 2000 }, () => model.predict([0]).action);
    expect(Math.abs(randomShare(predictions()) - 0.04)).toBeLessThan(0.018);
    model.setOptions({ explorationDecay: "linear", explorationFinalEps: 0 });
    expect(randomShare(predictions())).toBe(0);
  },
);
