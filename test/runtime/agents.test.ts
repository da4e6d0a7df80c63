// Temperature, probabilities, values, search and crowds: of a model, and of its web export.
import { readFileSync } from "node:fs";
import { A2C, Box, DQN, Dict, Discrete, MultiBinary, MultiDiscrete, PPO2, TD3 } from "steady-rl";
import { TicTacToe, exportBytes } from "steady-rl";
import * as runtime from "steady-rl/runtime";
import { beforeAll, describe, expect, test } from "vitest";
import { CASES, makeModel } from "../support/export/cases.js";
import { NUMBER, Quiz } from "../support/tasks.js";

const quiz = (observations, actions) => new Quiz(observations, actions, () => 1);
const onWeb = async (model, options) =>
  runtime.loadModel(await exportBytes(model, { format: "web", ...options }));
const close = (values) => Array.from(values, (x) => expect.closeTo(x, 4));

/** A model whose policy and value are their last layers' biases. */
function constantModel(env, logits, value) {
  const model = new PPO2("MlpPolicy", env, { seed: 0, policyKwargs: { netArch: [] } });
  const parameters = model.getParameters();
  for (const { data } of Object.values(parameters)) data.fill(0);
  parameters["action_net.bias"].data.set(logits);
  parameters["value_net.bias"].data[0] = value;
  model.setParameters(parameters);
  return model;
}

describe.each([
  ["a model", (model) => model],
  ["a web export", (model) => onWeb(model, { details: true })],
])("%s", (_, ship) => {
  describe("with every kind of action", () => {
    const actions = new Dict({
      a: new Discrete(3, { start: 5 }),
      b: new MultiBinary(1),
      c: new Box({ low: -Infinity, high: Infinity, shape: [1] }),
      d: new MultiDiscrete([2, 2]),
    });
    const logits = [0.6, 0.3, 0.1, 3, 1, 0.8, 0.2, 0.5, 0.5].map(Math.log);
    let model;
    beforeAll(async () => (model = await ship(constantModel(quiz(NUMBER, actions), logits, 7))));

    test("decide gives the probabilities under the mask, and the value", () => {
      const mask = [0, 1, 1, 1, 1, 1, 1, 1, 0];
      const { action, probabilities, value } = model.agent({ temperature: 0 }).decide([0], mask);
      expect([...probabilities]).toEqual(close([0, 0.75, 0.25, 0.75, 0.8, 0.2, 1, 0]));
      expect([action.a, value]).toEqual([6, 7]);
      const many = model.agent().decide(runtime.Batch.from(NUMBER, new Array(11).fill([0])));
      expect([...many.value]).toEqual(new Array(11).fill(7));
      expect([...many.probabilities.slice(80, 83)]).toEqual(close([0.6, 0.3, 0.1]));
    });

    test.each([0.5, 4])("temperature %d raises each probability to its inverse", (temperature) => {
      const rows = 6000;
      const observations = runtime.Batch.from(NUMBER, new Array(rows).fill([0]));
      const { a, b, c, d } = model.agent({ temperature, seed: 1 }).act(observations).data;
      const mean = (values, of) => values.reduce((sum, x, i) => sum + of(x, i), 0) / rows;
      const first = (...all) =>
        all[0] ** (1 / temperature) / all.reduce((sum, p) => sum + p ** (1 / temperature), 0);
      for (const [share, expected] of [
        [mean(a, (x) => x === 5), first(0.6, 0.3, 0.1)],
        [mean(a, (x) => x === 7), first(0.1, 0.3, 0.6)],
        [mean(b, (x) => x), first(0.75, 0.25)],
        [mean(d, (x, i) => i % 2 === 0 && x === 0), first(0.8, 0.2)],
        [mean(c, (x) => x * x) / temperature / 4, 1 / 4],
      ]) {
        expect(Math.abs(share - expected)).toBeLessThan(0.02);
      }
    });

    test("no temperature lifts a mask", () => {
      const agent = model.agent({ temperature: 1e6 });
      for (let i = 0; i < 100; i++) {
        const { a, b } = agent.act([0], [0, 0, 1, 1, 0, 1, 1, 1, 1]);
        expect([a, b[0]]).toEqual([7, 0]);
      }
    });
  });

  describe("that knows nothing of tic-tac-toe", () => {
    const board = new TicTacToe();
    let model;
    beforeAll(async () => {
      const env = quiz(board.observationSpace, board.actionSpace);
      model = await ship(constantModel(env, [], 0));
    });
    const after = (moves, world = new TicTacToe()) => {
      world.reset();
      for (const move of moves) world.step({ [world.players[world.mover]]: move });
      return world;
    };
    const decide = (world, turn, options) =>
      model
        .agent({ simulations: 200, ...options })
        .decide(world.observe(), world.actionMask(), { world, ...turn });

    test.each([
      ["wins as x", [0, 3, 1, 4], 2],
      ["wins as o", [0, 3, 1, 4, 8], 5],
      ["blocks as o", [8, 0, 7], 6],
    ])("%s by searching, and leaves the world as it was", (name, moves, best) => {
      const world = after(moves);
      const before = world.getState();
      const { action, probabilities, actionValues } = decide(world);
      expect(action).toBe(best);
      expect(probabilities[best]).toBe(Math.max(...probabilities));
      if (name.startsWith("wins")) expect(actionValues[best]).toBe(1);
      expect(moves.map((move) => actionValues[move])).toEqual(moves.map(() => NaN));
      expect(world.getState()).toEqual(before);
    });

    test("searches a world that shares its state rather than copies it", () => {
      const world = after([8, 0, 7]);
      world.getState = () => ({ cells: world.cells, mover: world.mover });
      world.setState = (state) => Object.assign(world, state);
      expect(decide(world)).toEqual(decide(after([8, 0, 7])));
      expect(world.getState()).toEqual(after([8, 0, 7]).getState());
    });

    test.each([
      ["the first that it finds", (actions) => actions.x ?? actions.o],
      ["the only one", (actions) => Object.values(actions)[0]],
    ])("must be told who moves where the world takes as the action %s", (_, pick) => {
      const world = after([0, 3, 1, 4, 8]);
      const step = world.step.bind(world);
      world.step = (actions) => step({ [world.players[world.mover]]: pick(actions) });
      expect(() => decide(world)).toThrow(/cannot tell whose turn.*both players.*id: "x"/);
      expect(decide(world, { id: "o" }).actionValues[5]).toBe(1);
    });

    test("finds the mover of a world that refuses the other's action", () => {
      const world = after([0, 3, 1, 4, 8]);
      const step = world.step.bind(world);
      world.step = (actions) => step({ ...actions });
      expect(decide(world).actionValues[5]).toBe(1);
    });

    test.each([
      [{ world: undefined }, /takes one observation and the world/],
      [{ wolrd: 1 }, /Did you mean "world"/],
      [{ world: { step() {} } }, /has no getState\(\), setState\(\)/],
      [{ world: Object.assign(after([]), { maxAgents: 3 }) }, /maxAgents is 3/],
      [{ world: Object.assign(after([]), { getState: async () => 0 }) }, /must not be async/],
    ])("refuses to search with %j", (turn, message) => {
      expect(() => decide(after([]), turn)).toThrow(message);
    });

    test("restores a world that throws in the search", () => {
      const world = after([4]);
      world.actionMask = (id) => (id === "x" ? new Uint8Array(9) : after([4]).actionMask());
      expect(() => decide(world, { id: "o" })).toThrow(/actionMask\(\) of "x".*allow a move/);
      expect(world.getState()).toEqual(after([4]).getState());
    });

    test("varies its moves only with a temperature", () => {
      const moves = (options) =>
        new Set(
          [1, 2, 3, 4, 5, 6].map((seed) => decide(after([]), {}, { seed, ...options }).action),
        );
      expect(moves({ simulations: 9 }).size).toBe(1);
      expect(moves({ simulations: 9, temperature: 1 }).size).toBeGreaterThan(1);
    });
  });

  test("a crowd plays for each member as an agent of its own would", async () => {
    const model = await ship(await makeModel(CASES["lstm with masks, normalised then stacked"]));
    const crowd = model.crowd({ deterministic: true });
    const agents = new Map();
    const random = new runtime.Random(0);
    const mask = (id) => [1, id === "b" ? 0 : 1, 1, 1, 1, 1, 1, 1];
    const seen = new Set();
    for (let step = 0; step < 60; step++) {
      const ids = random.shuffle(["a", "b", "__proto__", "d"]).slice(random.integer(5));
      const frames = ids.map((id) => [id, [0, 0, 0].map(() => random.uniform(80, 120))]);
      const observations = Object.fromEntries(frames);
      expect(() => crowd.act({ ...observations, z: [1, NaN, 1] }, mask)).toThrow(/Member "z".*NaN/);
      const expected = frames.map(([id, frame]) => {
        if (!agents.has(id)) agents.set(id, model.agent({ deterministic: true }));
        return [id, agents.get(id).act(frame, mask(id))];
      });
      expect(Object.entries(crowd.act(observations, mask))).toEqual(expected);
      for (const [, action] of expected) seen.add(JSON.stringify(action));
      if (step % 7 !== 0) continue;
      crowd.remove(ids[0]);
      agents.delete(ids[0]);
    }
    expect(seen.size).toBeGreaterThan(2);
    expect(() => crowd.act({ a: [1, 2, 3] })).toThrow(/trained with action masks/);
    expect(() => crowd.act([[1, 2, 3]], mask)).toThrow(/plain object/);
  });
});

test("a member of a crowd keeps its gSDE noise in whichever row it lands", () => {
  const crowd = new PPO2("MlpPolicy", "Pendulum-v1", { useSde: true, seed: 0 }).crowd();
  const still = [0.01, 0, 0];
  const first = crowd.act({ a: still, b: still });
  expect(first.a).not.toEqual(first.b);
  crowd.remove("a");
  const second = crowd.act({ b: still, a: still });
  expect(second.b).toEqual(first.b);
  expect(second.a).not.toEqual(first.a);
});

test("decide moves a recurrent agent on as act does, and agrees with inspect", async () => {
  const model = new A2C("MlpLstmPolicy", "CartPole-v1", {
    seed: 0,
    policyKwargs: { lstmHiddenSize: 4 },
  });
  await model.learn(200);
  const [plain, detailed] = [await onWeb(model), await onWeb(model, { details: true })];
  const agents = [model.agent({ temperature: 2 }), detailed.agent(), plain.agent()];
  for (let step = 0, state = null; step < 3; step++) {
    const known = model.inspect([0, step, 0, 1], { state });
    state = known.state;
    const decisions = agents.map((agent) => agent.decide([0, step, 0, 1]));
    expect(decisions.map(({ value }) => value)).toEqual([
      ...close([known.value, known.value]),
      undefined,
    ]);
    for (const { probabilities } of decisions)
      expect([...probabilities]).toEqual(close(known.probabilities));
  }
});

test("what cannot take a temperature or a search says so", async () => {
  const ppo = new PPO2("MlpPolicy", "CartPole-v1");
  const td3 = new TD3("MlpPolicy", "Pendulum-v1", { policyKwargs: { netArch: [4] } });
  const old = await runtime.loadModel(readFileSync("test/fixtures/web/version-1.wasm"));
  const web = await onWeb(ppo);
  for (const [model, options, message] of [
    [ppo, { temperature: -1 }, /temperature/],
    [ppo, { temperature: 1, deterministic: true }, /no effect.*deterministic/],
    [td3, { temperature: 1 }, /no effect.*does not sample/],
    [old, { temperature: 1 }, /Export it again/],
    [ppo, { simulations: 1.5 }, /simulations/],
    [td3, { simulations: 8 }, /needs a Discrete one/],
    [web, { simulations: 8 }, /details: true/],
    [new DQN("MlpLstmPolicy", "CartPole-v1"), { simulations: 8 }, /no recurrent policy/],
  ]) {
    expect(() => model.agent(options)).toThrow(message);
  }
});
