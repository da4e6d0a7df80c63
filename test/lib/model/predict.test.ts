import { describe, expect, test } from "vitest";
import {
  A2C,
  Batch,
  Box,
  Discrete,
  MultiBinary,
  MultiDiscrete,
  OptionError,
  PPO2,
  Random,
  SpaceError,
  UsageError,
  VecNormalize,
  makeVecEnv,
} from "steady-rl";
import { ENGINES, expectNear } from "../../support/reference.js";
import { MaskedQuiz, NUMBER, Quiz, TINY } from "../../support/tasks.js";

const DETERMINISTIC = { deterministic: true };

/** A model whose action network computes `weights · observation`. */
function linearModel(actionSpace, weights, options = {}) {
  const env = new Quiz(NUMBER, actionSpace);
  const model = new PPO2("MlpPolicy", env, {
    seed: 0,
    normalize: false,
    policyKwargs: { netArch: [] },
    ...options,
  });
  const parameters = { "action_net.weight": { shape: [1, weights.length], data: weights } };
  model.setParameters(parameters, { exactMatch: false });
  return model;
}

describe.each(ENGINES)("on %s", (engine) => {
  test.each([
    [new Discrete(3, { start: 5 }), [0, 1, -1], 6],
    [new Discrete(1), [1], 0],
    [new MultiDiscrete([2, 3]), [0, 1, 0, 0, 1], Int32Array.of(1, 2)],
    [new MultiBinary(2), [1, -1], Uint8Array.of(1, 0)],
    [new Box({ low: [-1, -1, 0], high: [1, 1, 9] }), [0.25, -3, 4], Float32Array.of(0.5, -1, 8)],
    [new Box({ low: 0, high: 0.1, shape: [1], dtype: "float64" }), [1], Float64Array.of(0.1)],
    [new Box({ low: 0, high: 9, shape: [1], dtype: "int32" }), [1.4], Int32Array.of(3)],
  ])("the best action in %s, and samples that are in it", (space, weights, expected) => {
    const model = linearModel(space, weights, { engine });
    expect(model.predict([2], DETERMINISTIC)).toEqual({ action: expected, state: null });
    for (let i = 0; i < 20; i++) expect(space.contains(model.predict([2]).action)).toBe(true);
  });
});

test.each([0, 1, 2, 8, 9, 63, 64, 129, 300])("a Batch of %i gives what its rows give", (size) => {
  const model = linearModel(NUMBER, [3]);
  const values = Array.from({ length: size }, (_, row) => [row]);
  const { action } = model.predict(Batch.from(NUMBER, values), DETERMINISTIC);
  expect([...action.data]).toEqual(values.map(([row]) => 3 * row));
});

test("it samples by default, with fresh noise for every row", () => {
  const model = linearModel(NUMBER, [3]);
  const { data } = model.predict(Batch.from(NUMBER, new Array(10_000).fill([1]))).action;
  const mean = (f) => data.reduce((sum, x) => sum + f(x), 0) / data.length;
  expectNear([mean((x) => x), mean((x) => (x - 3) ** 2)], [3, 1], { absolute: 0.06 });
  expect(new Set(data).size).toBeGreaterThan(9900);
});

test("results belong to the caller, and follow the latest weights", async () => {
  const model = linearModel(NUMBER, [3], { nSteps: 8, learningRate: 0.1 });
  const agent = model.agent(DETERMINISTIC);
  const { action } = model.predict([1], DETERMINISTIC);
  model.predict([2]);
  expect([...action]).toEqual([3]);
  await model.learn(8);
  const { "action_net.weight": weight, "action_net.bias": bias } = model.getParameters();
  expect(weight.data[0]).not.toBe(3);
  expectNear(agent.act([1]), [weight.data[0] + bias.data[0]]);
});

test("agents with one seed act alike, and others do not", () => {
  const model = linearModel(NUMBER, [0]);
  const first = (options) => model.agent(options).act([0]);
  expect(first({ seed: 0 })).toEqual(first({ seed: 0 }));
  expect(first()).not.toEqual(first());
});

test("the normaliser is applied once, to raw values and to what a VecNormalize gave", async () => {
  const env = new VecNormalize(await makeVecEnv("Pendulum-v1", { nEnvs: 2 }));
  const model = await new A2C("MlpPolicy", env, { ...TINY, learningRate: 1e-3 }).learn(64);
  const normalized = await env.reset();
  const raw = normalized.origin.raw.at(1);
  const { action } = model.predict([...raw], DETERMINISTIC);
  expectNear(model.predict(normalized, DETERMINISTIC).action.at(1), action);
  expectNear(model.predict(normalized.at(1), DETERMINISTIC).action, action);
  expectNear(model.predict([...normalized.at(1)], DETERMINISTIC).action, action);
});

test("bad input is refused", () => {
  const model = new PPO2("MlpPolicy", "CartPole-v1");
  const zeros = [0, 0, 0, 0];
  expect(() => model.predict([0, 0, 0])).toThrow(SpaceError);
  expect(() => model.predict([0, NaN, 0, 0])).toThrow(/NaN at element 1/);
  expect(() => model.predict([0, 0, 1e39, 0])).toThrow(/Infinity at element 2/);
  const batch = Batch.from(model.observationSpace, [zeros, [NaN, 0, 0, 0]]);
  expect(() => model.predict(batch)).toThrow(/Observation 1 has NaN/);
  expect(() => model.predict(new Batch(NUMBER, 4))).toThrow(SpaceError);
  expect(() => model.predict(zeros, { determinstic: true })).toThrow(/"deterministic"/);
  expect(() => model.predict(zeros, true)).toThrow(OptionError);
  expect(() => model.agent({ deterministic: "false" })).toThrow(OptionError);
});

describe("masks", () => {
  test("are obeyed, flat or by row, in every program size", () => {
    const model = linearModel(new Discrete(5), [0, 0, 0, 0, 1e9]);
    const random = new Random(0);
    const allowed = Array.from({ length: 137 }, () => random.integer(4));
    const rows = allowed.map((action) => [0, 1, 2, 3, 4].map((other) => other === action));
    const observations = Batch.from(
      NUMBER,
      allowed.map(() => [1]),
    );
    for (const actionMask of [rows, rows.flat()]) {
      expect([...model.predict(observations, { actionMask }).action]).toEqual(allowed);
    }
  });

  test("must fit the space and allow something", () => {
    const model = linearModel(new MultiDiscrete([2, 3]), [0, 0, 0, 0, 0]);
    const act = (actionMask) => model.predict([0], { actionMask }).action;
    expect([...act([0, 1, 1, 0, 0])]).toEqual([1, 0]);
    expect(() => act([0, 1, 1, 0])).toThrow(/needs 5 flags/);
    expect(() => act([0, 1, 2, 3, 4])).toThrow(/0, 1, true or false/);
    expect(() => act([1, 1, 0, 0, 0])).toThrow(/allows no action/);
    expect(() => linearModel(NUMBER, [0]).predict([0], { actionMask: [1] })).toThrow(/no choices/);
  });

  test("an env that allows nothing is named", async () => {
    const stuck = () => Object.assign(new MaskedQuiz(), { actionMask: () => [0, 0, 0, 0] });
    const env = await makeVecEnv((index) => (index === 1 ? stuck() : new MaskedQuiz()), {
      nEnvs: 2,
    });
    await expect(new PPO2("MlpPolicy", env, TINY).learn(16)).rejects.toThrow(
      /Env 1.*allows no action/is,
    );
  });

  test("a model that trained with them needs them, also after loading, and takes a Batch's own", async () => {
    const trained = await new PPO2("MlpPolicy", new MaskedQuiz(), TINY).learn(8);
    const model = await PPO2.load(await trained.serialize());
    expect(() => model.predict(0)).toThrow(UsageError);
    expect(() => model.agent().act(0)).toThrow(/trained with action masks/);
    expect(model.agent().act(0, [0, 0, 1, 0])).toBe(2);
    const env = await makeVecEnv(() => new MaskedQuiz(), { nEnvs: 100 });
    await expect(env.step(model.predict(await env.reset()).action)).resolves.toBeDefined();
  });
});
