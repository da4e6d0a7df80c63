import { fileURLToPath } from "node:url";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import * as rl from "steady-rl";
import { createEngine } from "../../../compiler/create-engine.js";
import { Normalizer } from "../../../core/transforms/normalizer.js";
import { Preprocessing } from "../../../core/transforms/preprocessing.js";
import { RolloutBuffer } from "../../../lib/buffers/rollout-buffer.js";
import { SegmentBatch } from "../../../lib/data/segments/segment-batch.js";
import { SegmentUnits } from "../../../lib/data/segments/segment-units.js";
import { Turns, takesGames } from "../../support/turns.js";
import Cart from "../../support/units-env.js";

const CART = fileURLToPath(new URL("../../support/units-env.js", import.meta.url));
const CLASSES = Object.fromEntries(Object.values(rl.ALGORITHMS).map((one) => [one.name, one]));
const namesOf = (inWorkers) =>
  Object.keys(CLASSES).filter((name) => !!CLASSES[name].takesEnvSource === inWorkers);

/** Each algorithm takes those that it has. */
const BRIEF = {
  ...{ policyKwargs: { netArch: [8] }, seed: 1, threads: 1, nSteps: 8, batchSize: 8, nEpochs: 2 },
  ...{ coldIter: 2, replayStart: 16, learningStarts: 16, nDelta: 2, simulations: 4 },
  ...{ nWorkers: 1, envsPerWorker: 2, queueSize: 0 },
};
const DISCRETE = ["ACER", "AlphaZero", "DQN", "QRDQN"];
const PARTICULAR = {
  TD3: { actionNoise: { type: "normal", sigma: 0.2 } },
  AlphaZero: { trainFreq: 8 },
};

async function carts(envOptions = {}, nEnvs = 2) {
  return rl.makeVecEnv({ module: CART }, { nEnvs, envOptions, seed: 0 });
}

const games = (envOptions) =>
  rl.makeVecEnv(() => new Turns(new Cart(envOptions)), { nEnvs: 2, seed: 0 });

async function create(name, units = {}, options = {}, wrap = (env) => env) {
  const Class = CLASSES[name];
  const envOptions = { ...units, discrete: DISCRETE.includes(name) };
  const env = Class.takesEnvSource
    ? { source: { module: CART }, envOptions }
    : wrap(await (takesGames(Class) ? games : carts)(envOptions));
  const brief = Object.entries(BRIEF).filter(([key]) => key in Class.optionSchema.properties);
  const usual = { ...Object.fromEntries(brief), ...PARTICULAR[name] };
  if (name === "GAIL") {
    const push = () => [0.25 * (units.actions ?? 1)];
    usual.expertDataset = await rl.recordExpert(push, await carts(envOptions), { nEpisodes: 2 });
  }
  const model = new Class("MlpPolicy", env, { ...usual, ...options });
  onTestFinished(() => model.dispose());
  return model;
}

const trained = async (...given) => (await create(...given)).learn(128);
const weightsOf = (model) => Object.values(model.getParameters()).flatMap(({ data }) => [...data]);

describe("units do not matter", () => {
  test.each(namesOf(false))("%s", async (name) => {
    const plain = weightsOf(await trained(name));
    expect(plain).not.toEqual(weightsOf(await create(name)));
    const units = { observations: 2 ** 20, rewards: 2 ** -20, actions: 2 ** 20 };
    expect(weightsOf(await trained(name, units))).toEqual(plain);
    const inverse = { observations: 2 ** -20, rewards: 2 ** 20, actions: 2 ** -20 };
    expect(weightsOf(await trained(name, inverse))).toEqual(plain);
    const offset = weightsOf(await trained(name, { offset: 1e6 }));
    expect(Math.max(...offset.map((x, i) => Math.abs(x - plain[i])))).toBeLessThan(1e-4);
  });

  // How far the workers run ahead of later updates depends on timing.
  test.each(namesOf(true))("%s, in its first update", async (name) => {
    const first = async (units) => weightsOf(await (await create(name, units)).learn(1));
    const units = { observations: 2 ** 20, rewards: 2 ** -20, actions: 2 ** -20 };
    expect(await first(units)).toEqual(await first({}));
  });

  test.each(["PPO2", "SAC"])(
    "%s under a frame stack, whose blanks have no offset",
    async (name) => {
      const stack = (env) => new rl.VecFrameStack(env, 3);
      const plain = weightsOf(await trained(name, {}, {}, stack));
      const offset = weightsOf(await trained(name, { offset: 1e6 }, {}, stack));
      expect(Math.max(...offset.map((x, i) => Math.abs(x - plain[i])))).toBeLessThan(1e-4);
    },
  );
});

const LARGE = { observations: 2 ** 10, offset: 300, rewards: 2 ** 12, actions: 2 ** 8 };
const PLACE = [0.5, 0, 3, 0];
const LARGE_PLACE = PLACE.map((value) => (value + 300) * 2 ** 10);
const actionOf = (model, observation = LARGE_PLACE) =>
  model.predict(observation, { deterministic: true }).action[0];

describe("users see the env's own units", () => {
  test.each(["PPO2", "SAC"])("in what %s predicts and estimates", async (name) => {
    const [plain, large] = [await trained(name), await trained(name, LARGE)];
    const [small, big] = [plain.inspect(PLACE), large.inspect(LARGE_PLACE)];
    expect(actionOf(large) / 2 ** 8).toBeCloseTo(actionOf(plain, PLACE), 4);
    expect(big.mean[0] / 2 ** 8).toBeCloseTo(small.mean[0], 4);
    expect(big.value / 2 ** 12 / small.value).toBeCloseTo(1, 3);
    expect(large.agent({ deterministic: true }).act(LARGE_PLACE)[0]).toBe(actionOf(large));
  });

  test("in Q values", async () => {
    const plain = (await trained("DQN")).inspect(PLACE).qValues;
    const large = (await trained("DQN", { rewards: 2 ** 12 })).inspect(PLACE).qValues;
    expect(large.map((value) => value / 2 ** 12)).toEqual(plain);
  });

  test.each(["PPO2", "SAC", "IMPALA"])("in the hooks of %s", async (name) => {
    const model = await create(name, LARGE);
    const steps = [];
    const onStep = (event) => void steps.push(event);
    await model.learn(48, { callback: { onStep } });
    for (const { env, observations, rewards, dones, infos } of steps) {
      const [x, , constant] = dones[0] ? infos[0].terminalObservation : observations.at(0);
      expect(constant).toBe(303 * 2 ** 10);
      expect(rewards[0]).toBe(-Math.abs(x / 2 ** 10 - 300) * 2 ** 12);
      expect(env).toBe(model.getEnv());
    }
    expect(steps.some(({ dones }) => dones[0])).toBe(true);
  });

  test("in the env and the replay buffer", async () => {
    let env;
    const model = await trained("SAC", LARGE, {}, (given) => (env = given));
    expect(model.getEnv()).toBe(env);
    expect(model.observationSpace.equals(env.observationSpace)).toBe(true);
    for (const { nextObservation, reward } of model.replayBuffer) {
      expect(reward).toBe(-Math.abs(nextObservation[0] / 2 ** 10 - 300) * 2 ** 12);
    }
  });

  test("in a loop of their own", async () => {
    const loop = async (units) => {
      const model = await create("SAC", units);
      const env = await carts(units, 1);
      let observation = (await env.reset()).at(0);
      while (model.numTimesteps < 40) {
        const action = model.explore(observation);
        const { observations, rewards, truncated, infos } = await env.step([action]);
        const nextObservation = infos[0].terminalObservation ?? observations.at(0);
        const ending = { terminated: false, truncated: truncated[0] };
        model.remember({ observation, action, reward: rewards[0], nextObservation, ...ending });
        await model.trainStep();
        observation = observations.at(0);
      }
      return weightsOf(model);
    };
    expect(await loop({ ...LARGE, offset: 0 })).toEqual(await loop({}));
  });
});

describe("with a VecNormalize", () => {
  const normalized = (env) => new rl.VecNormalize(env);

  test("an env is normalised once", async () => {
    const wrapped = await trained("DQN", LARGE, {}, normalized);
    const alone = await trained("DQN", LARGE, { normalize: false }, normalized);
    expect(weightsOf(wrapped)).toEqual(weightsOf(alone));
  });

  test("a model that has its own statistics keeps to them", async () => {
    const goOn = async (wrap) => {
      const model = await trained("PPO2", LARGE);
      model.setEnv(wrap(await carts(LARGE)));
      return weightsOf(await model.learn(64));
    };
    expect(await goOn(normalized)).toEqual(await goOn((env) => env));
  });

  test.each(["PPO2", "SAC"])("an epsilon gives %s just what the wrapper does", async (name) => {
    const normalize = { epsilon: 1e-8, normActions: false };
    const own = await trained(name, {}, { normalize });
    const wrapped = await trained(name, {}, { normalize: false }, normalized);
    expect(weightsOf(own)).toEqual(weightsOf(wrapped));
  });

  test("settings that it would override are refused", async () => {
    await expect(create("A2C", {}, { normalize: { clipObs: 5 } }, normalized)).rejects.toThrow(
      /Give clipObs to that/,
    );
  });
});

describe("statistics go with the weights", () => {
  test("into a file, whose setting cannot change", async () => {
    const model = await trained("PPO2", LARGE);
    const bytes = await model.serialize();
    expect(actionOf(await rl.PPO2.load(bytes))).toBe(actionOf(model));
    await expect(rl.PPO2.load(bytes, { normalize: false })).rejects.toThrow(/cannot change/);
  });

  test("to another model, also in a changed copy", async () => {
    const model = await trained("PPO2", LARGE);
    const other = await create("A2C", LARGE);
    const copies = Object.entries(model.getParameters()).map(([name, { shape, data }]) => [
      name,
      { shape, data: data.map((x) => x) },
    ]);
    other.setParameters(Object.fromEntries(copies));
    expect(actionOf(other)).toBe(actionOf(model));
    expect(other.inspect(LARGE_PLACE).value).toBe(model.inspect(LARGE_PLACE).value);
  });

  test("and stand still under a frozen body", async () => {
    const model = await trained("PPO2", LARGE);
    const frozenParameters = ["mlp_extractor"];
    const moved = await create("PPO2", { ...LARGE, offset: 301 }, { frozenParameters });
    moved.setParameters(model.getParameters(frozenParameters), { exactMatch: false });
    await moved.learn(64);
    const [before, after] = [model, moved].map((one) => one.inspect(LARGE_PLACE).activations.actor);
    expect(after).toEqual(before);
  });

  test("or the weights are refused", async () => {
    const [scaled, plain] = [await create("A2C"), await create("A2C", {}, { normalize: false })];
    const narrow = await create("A2C", {}, { normalize: { normActions: false } });
    expect(() => scaled.setParameters(plain.getParameters())).toThrow(/observations unscaled/);
    expect(() => plain.setParameters(scaled.getParameters())).toThrow(/observations normalised/);
    expect(() => narrow.setParameters(scaled.getParameters())).toThrow(/actions normalised/);
  });

  test("and a copy that has lost them is warned of", async () => {
    const warn = vi.spyOn(process, "emitWarning").mockImplementation(() => {});
    const parameters = structuredClone((await trained("A2C")).getParameters());
    (await create("A2C")).setParameters(parameters);
    expect(warn.mock.calls.join()).toMatch(/use save\(\) and load\(\)/);
  });

  test("and not to a second model on the env", async () => {
    let env;
    const first = await trained("PPO2", LARGE, {}, (given) => (env = given));
    const action = actionOf(first);
    await trained("A2C", LARGE, {}, () => env);
    expect(actionOf(first)).toBe(action);
  });

  test("and learn nothing while training is false", async () => {
    const model = await trained("PPO2", LARGE, { learningRate: 1e-30 });
    const action = actionOf(model);
    model.setOptions({ normalize: { training: false } });
    expect(actionOf(await model.learn(64))).toBe(action);
    model.setOptions({ normalize: true });
    expect(actionOf(await model.learn(64))).not.toBe(action);
  });
});

describe("what must come to no harm", () => {
  const mixed = () => ({
    observationSpace: new rl.Dict({
      camera: new rl.Box({ low: 0, high: 255, shape: [36, 36, 1], dtype: "uint8" }),
      kelvin: new rl.Box({ low: 0, high: 400, shape: [1] }),
      token: new rl.Box({ low: 0, high: 9, shape: [1], dtype: "int32" }),
    }),
    actionSpace: new rl.Discrete(2),
    reset() {},
    step() {},
  });
  const scaledBy = (policy) => {
    const { normalizer, rawSpace } = new rl.PPO2(policy, mixed()).playing.preprocessing();
    return rawSpace.leaves.filter((_, leaf) => normalizer.leafRms[leaf]).map(({ path }) => path);
  };

  test("images, and what a user's network may take for indices, stay as they are", () => {
    const heads = (x, net) => ({ logits: net.dense("pi", x, 2), value: net.dense("vf", x, 1) });
    expect(scaledBy("MultiInputPolicy")).toEqual(["kelvin", "token"]);
    expect(scaledBy(({ kelvin }, net) => heads(kelvin, net))).toEqual(["kelvin"]);
    expect(scaledBy((_, net) => heads(net.raw.kelvin, net))).toEqual([]);
  });

  test("a transition that would scale all others to 0 is refused", async () => {
    const model = await trained("SAC");
    const step = model.replayBuffer.at(0);
    expect(() => model.remember({ ...step, reward: -1e30 })).toThrow(/reward is -1e\+30/);
    expect(() => model.remember({ ...step, observation: [1e30, 0, 3, 0] })).toThrow(/element 0/);
    expect(model.replayBuffer.size).toBe(128);
  });

  test("a replayed segment is in today's units", () => {
    const space = new rl.Box({ low: -Infinity, high: Infinity, shape: [1] });
    const normalizer = new Normalizer(space, { epsilon: null });
    const engine = createEngine("wasm");
    onTestFinished(() => engine.dispose());
    const policy = { observationSpace: space, actionSpace: new rl.Discrete(2), stateSize: 0 };
    const rollout = new RolloutBuffer(engine, policy, { nSteps: 2, nEnvs: 1, masked: false });
    const units = new SegmentUnits(new Preprocessing(space, { normalizer, isOwn: true }), 1);
    const batch = new SegmentBatch(engine, rollout, 2, units);
    const { data } = rollout.inputs.slots.observations[0];
    const see = (values, largestReturn) => {
      normalizer.countObservations([Float32Array.from(values)]);
      normalizer.retRms.update(Float64Array.of(-largestReturn, largestReturn));
    };
    const scaled = () => [...normalizer.normalize(rl.Batch.from(space, [[300], [302]])).columns[0]];

    see([300, 302], 1);
    data.set(scaled());
    rollout.rewards.fill(normalizer.normalizeReward(1));
    units.note();
    const segment = batch.pack(0);
    see([310, 320, 330], 7);
    batch.unpack(0, segment);
    scaled().forEach((value, i) => expect(data[i]).toBeCloseTo(value, 6));
    // The returns −7, −1, 1 and 7 have a deviation of 5.
    expect(rollout.rewards[0]).toBeCloseTo(1 / 5, 6);
  });
});
