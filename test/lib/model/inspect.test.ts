import { describe, expect, test } from "vitest";
import {
  A2C,
  Batch,
  Box,
  Dict,
  Discrete,
  MultiBinary,
  MultiDiscrete,
  PPO2,
  Tuple,
  loadModel,
  nameActivation,
} from "steady-rl";
import { collectActivations } from "../../../policies/activations.js";
import { tf } from "../../../compiler/tf.js";
import { runOnEngine } from "../../support/engines.js";
import { expectNear } from "../../support/reference.js";
import { NUMBER, Quiz, Script } from "../../support/tasks.js";

const row = (...data) => ({ shape: [1, data.length], data });
const vector = (...data) => ({ shape: [data.length], data });

function linearModel(actionSpace, parameters, options = {}) {
  const model = new PPO2("MlpPolicy", new Script([{}], actionSpace), {
    normalize: false,
    seed: 0,
    policyKwargs: { netArch: [] },
    ...options,
  });
  model.setParameters(parameters, { exactMatch: false });
  return model;
}

describe("inspect", () => {
  const parameters = {
    "action_net.weight": row(0, Math.log(2), Math.log(5)),
    "value_net.weight": row(3),
  };

  test.each(["wasm", "tfjs"])("%s: gives probabilities under a mask, and the value", (engine) => {
    const model = linearModel(new Discrete(3), parameters, { engine });
    const seen = model.inspect([1]);
    expectNear(seen.probabilities, [1 / 8, 2 / 8, 5 / 8]);
    expect(seen).toMatchObject({
      value: 3,
      state: null,
      activations: { features: { shape: [1] } },
    });
    expectNear(model.inspect([1], { actionMask: [1, 0, 1] }).probabilities, [1 / 6, 0, 5 / 6]);
  });

  test("gives a row for each observation of a Batch", () => {
    const xs = Array.from({ length: 11 }, (_, i) => i);
    const batch = Batch.from(
      NUMBER,
      xs.map((x) => [x]),
    );
    const { value, probabilities, activations } = linearModel(new Discrete(3), parameters).inspect(
      batch,
    );
    expect([...value]).toEqual(xs.map((x) => 3 * x));
    expect(activations.features).toEqual({ shape: [11, 1], data: Float32Array.from(xs) });
    const odds = (x) => [1, 2 ** x, 5 ** x].map((odd) => odd / (1 + 2 ** x + 5 ** x));
    expectNear(probabilities, xs.flatMap(odds));
  });

  test("gives the state that predict does, and each layer's output by name", () => {
    const policyKwargs = { lstmHiddenSize: 3, nLstmLayers: 2, netArch: [5] };
    const model = new A2C("MlpLstmPolicy", new Script(), { policyKwargs });
    const { state } = model.predict([1], { state: null });
    const seen = model.inspect([2], { state });
    expectNear(seen.state, model.predict([2], { state }).state);
    ["lstm_actor.0", "lstm_actor.1", "lstm_critic.0", "lstm_critic.1"].forEach((name, i) =>
      expectNear(seen.activations[name].data, seen.state.slice(6 * i, 6 * i + 3)),
    );
    expect(() => model.inspect([2])).toThrow(/recurrent/);
  });

  test("a name outlives a tidy, is numbered when used again, and leaks nothing", () => {
    const before = tf.memory().numTensors;
    const results = runOnEngine("tfjs", [row(2)], (x) => {
      const { activations } = collectActivations(() =>
        tf.tidy(() => nameActivation("map", nameActivation("map", x.add(1)).square()).neg()),
      );
      return [activations.map, activations["map.1"]];
    });
    expect(results).toEqual([[3], [9]]);
    expect(tf.memory().numTensors).toBe(before);
  });
});

describe("an action of several parts", () => {
  const space = new Dict({
    amount: new Box({ low: -9, high: 9, shape: [2] }),
    kind: new Discrete(2, { start: 5 }),
    rest: new Tuple([
      new MultiBinary(1),
      new Box({ low: 0, high: 1, shape: [1] }),
      new MultiDiscrete([2, 3]),
    ]),
  });
  const model = linearModel(space, {
    "action_net.bias": vector(1, -2, 0, Math.log(3), Math.log(4), 7, 1, 0, 0, 0, 1),
    log_std: vector(0, Math.log(0.5), 0),
  });

  test("takes the best of each, within its mask", () => {
    const best = (actionMask) => model.predict([0], { deterministic: true, actionMask }).action;
    const plain = (action) =>
      JSON.parse(JSON.stringify(action, (_, x) => (ArrayBuffer.isView(x) ? [...x] : x)));
    expect(plain(best())).toEqual({ amount: [1, -2], kind: 6, rest: [[1], [1], [0, 2]] });
    const masked = best([1, 0, 1, 0, 0, 1, 1, 0, 0]);
    expect(plain(masked)).toEqual({ amount: [1, -2], kind: 5, rest: [[0], [1], [1, 0]] });
    expect(() => best([1, 1])).toThrow(/needs 9 flags/);
  });

  test("samples each from its own distribution", () => {
    const { mean, std, probabilities } = model.inspect([0]);
    expectNear(
      [...mean, ...std, ...probabilities.slice(0, 3)],
      [1, -2, 7, 1, 0.5, 1, 0.25, 0.75, 0.8],
    );
    const actions = [...model.predict(new Batch(NUMBER, 4000)).action];
    const average = (of) => actions.reduce((sum, action) => sum + of(action), 0) / actions.length;
    const moments = [
      ({ amount }) => amount[1],
      ({ amount }) => (amount[1] + 2) ** 2,
      ({ kind }) => kind - 5,
      ({ rest }) => rest[0][0],
    ];
    expectNear(moments.map(average), [-2, 0.25, 0.75, 0.8], { absolute: 0.03 });
  });

  test("is learned under the env's masks, and loads", async () => {
    const actions = new Tuple([new Box({ low: -2, high: 2, shape: [1] }), new Discrete(3)]);
    const env = new Quiz(new Discrete(2), actions, (shown, [[amount], kind]) => {
      if (kind === shown) throw new Error(`the forbidden action ${kind} was taken`);
      return (kind === shown + 1 ? 1 : 0) - (amount - (2 * shown - 1)) ** 2;
    });
    env.actionMask = () => [0, 1, 2].map((kind) => kind !== env.observation);
    const options = {
      nSteps: 64,
      learningRate: 0.02,
      seed: 0,
      threads: 1,
      policyKwargs: { netArch: [] },
    };
    const trained = await new PPO2("MlpPolicy", env, options).learn(2000);
    const loaded = await loadModel(await trained.serialize());
    for (const shown of [0, 1]) {
      const actionMask = [0, 1, 2].map((kind) => kind !== shown);
      const [amount, kind] = loaded.predict(shown, { deterministic: true, actionMask }).action;
      expectNear([amount[0], kind], [2 * shown - 1, shown + 1], { absolute: 0.25 });
    }
  });
});

test("getParameters gives only the parts that are named, and refuses a name of nothing", () => {
  const model = new PPO2("MlpPolicy", "CartPole-v1");
  const names = Object.keys(model.getParameters(["action_net", "value_net.bias"]));
  expect(names).toEqual(["action_net.weight", "action_net.bias", "value_net.bias"]);
  expect(() => model.getParameters(["action"])).toThrow(/"action" names no parameter/);
  expect(() => model.getParameters("action_net")).toThrow(/a list of names/);
});
