// What schedules do when training goes on: in a second call, after a load and after setOptions.
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { A2C, A3C, DQN, IMPALA, PPO2, linear } from "steady-rl";
import { Sampler } from "../../../lib/buffers/replay/sampler.js";
import { readCheckpoint, serializeCheckpoint } from "../../../lib/storage/index.js";

const ENV = "CartPole-v1";
const TINY = { seed: 0, threads: 1, nSteps: 8, policyKwargs: { netArch: [] } };

const a2c = (options) => new A2C("MlpPolicy", ENV, { ...TINY, ...options });

/** ε falls over half of a call, and an update reports it every 8 steps. */
const dqn = (options = {}) =>
  new DQN("MlpPolicy", ENV, {
    ...TINY,
    nSteps: 1,
    trainFreq: 8,
    learningStarts: 0,
    bufferSize: 100,
    explorationFraction: 0.5,
    explorationFinalEps: 0.125,
    ...options,
  });

const reload = async (model, changes = {}) =>
  model.constructor.load(await model.serialize(), { env: ENV, ...changes });

async function metricOf(name, model, timesteps, stopAt = Infinity) {
  const values = [];
  const onUpdate = ({ metrics, numTimesteps }) => {
    values.push(metrics[name]);
    return numTimesteps < stopAt;
  };
  await model.learn(timesteps, { callback: { onUpdate } });
  return values;
}
const epsilons = (model, timesteps?, stopAt?) =>
  metricOf("explorationRate", model, timesteps, stopAt);
const rates = (model, timesteps?, stopAt?) => metricOf("learningRate", model, timesteps, stopAt);

/** From 1 to 0.125 over the first half of 32 steps: 1 − 0.875/2 after 8 of them. */
const WHOLE_FALL = [0.5625, 0.125, 0.125, 0.125];
const LAST_EPS = Array(16).fill(0.125);

describe("ε", () => {
  test.each([
    ["a second call", (model) => model],
    ["a load", (model) => reload(model)],
    ["a load that is given all its options again", (model) => reload(model, model.options)],
    ["a longer scheduleTimesteps", (model) => reload(model, { scheduleTimesteps: 1000 })],
    ["a new learning rate", (model) => reload(model, { learningRate: linear(1e-4, 0) })],
    ["a shorter explorationFraction", (model) => reload(model, { explorationFraction: 0.4 })],
  ])("stays at its last value after %s", async (_, goOn) => {
    expect(await epsilons(await goOn(await dqn().learn(16)), 128)).toEqual(LAST_EPS);
  });

  test("stays down in a checkpoint that holds only its budget, as the first ones did", async () => {
    const state = await readCheckpoint(await (await dqn().learn(16)).serialize());
    delete state.training.progress.schedules;
    const model = await DQN.load(await serializeCheckpoint(state), { env: ENV });
    expect(await epsilons(model, 128)).toEqual(LAST_EPS);
  });

  test("goes on falling from where an interrupted call left it", async () => {
    const model = dqn();
    expect(await epsilons(model, 32, 8)).toEqual([0.5625]);
    // 3/4 of the schedule is left for 48 steps: 8 of them use 1/8, and ε falls by 0.875/4.
    expect((await epsilons(await reload(model), 48)).slice(0, 2)).toEqual([0.34375, 0.125]);
  });

  test("takes a new last value without rising", async () => {
    const model = await reload(await dqn().learn(16), { explorationFinalEps: 0.01 });
    expect(new Set(await epsilons(model, 128))).toEqual(new Set([0.01]));
  });

  test.each([
    // 0.625 − 0.5/2
    [{ explorationInitialEps: 0.625 }, [0.375, 0.125, 0.125, 0.125]],
    [{ explorationInitialEps: 1 }, WHOLE_FALL],
    // 1 − 0.875·(1/4, 2/4, 3/4, 1)
    [{ explorationFraction: 1 }, [0.78125, 0.5625, 0.34375, 0.125]],
  ])("falls anew when %o asks for it", async (changes, expected) => {
    const model = await dqn().learn(64);
    expect(await epsilons(await reload(model, changes), 32)).toEqual(expected);
    model.setOptions(changes);
    expect(await epsilons(await reload(model), 32)).toEqual(expected);
  });

  test("falls anew in a loop of the user's own, which must say for how long", async () => {
    const model = await dqn().learn(16);
    model.setOptions({ explorationInitialEps: 0.75 });
    await expect(model.trainStep()).rejects.toThrow(/ε.*scheduleTimesteps/);
    model.setOptions({ scheduleTimesteps: 8 });
    expect((await model.trainStep()).explorationRate).toBe(0.75);
  });
});

test("prioritized replay's β stays at 1, and rises from its first value once turned on", async () => {
  const sample = vi.spyOn(Sampler.prototype, "sample");
  onTestFinished(() => sample.mockRestore());
  const remaining = async (model) => {
    sample.mockClear();
    await model.learn(16);
    return sample.mock.calls.map(([share]) => share);
  };
  const model = await dqn().learn(48);
  model.setOptions({ prioritizedReplay: true });
  expect(await remaining(model)).toEqual([0.5, 0]);
  expect(await remaining(model)).toEqual([0, 0]);
});

describe("a falling rate", () => {
  test("stays at a last value above 0", async () => {
    const options = { ...TINY, batchSize: 8, nEpochs: 1, clipRange: linear(0.5, 0.25) };
    const model = await new PPO2("MlpPolicy", ENV, options).learn(16);
    expect(await metricOf("clipRange", await reload(model), 16)).toEqual([0.25, 0.25]);
  });

  test("goes on from where it was interrupted, to the new end", async () => {
    const model = a2c({ learningRate: linear(1, 0) });
    expect(await rates(model, 16, 8)).toEqual([0.5]);
    expect(await rates(model, 32)).toEqual([0.375, 0.25, 0.125, 0]);
  });

  test("that has run out at 0 is stretched over the whole run, so that it still learns", async () => {
    const model = await a2c({ learningRate: linear(1, 0) }).learn(16);
    expect(await rates(await reload(model), 16)).toEqual([0.25, 0]);
  });
});

describe("a schedule that is newly given", () => {
  const SCHEDULES = [linear(1, 0), (remaining) => remaining];

  test.each(SCHEDULES)("runs from its first value: %o", async (learningRate) => {
    const model = await a2c({}).learn(48);
    expect(await rates(await reload(model, { learningRate }), 16)).toEqual([0.5, 0]);
    model.setOptions({ learningRate });
    expect(await rates(model, 16)).toEqual([0.5, 0]);
  });

  test.each(Object.entries({ A3C, IMPALA }))("does so in %s too", async (_, Class) => {
    const model = new Class("MlpPolicy", ENV, { ...TINY, nWorkers: 1, envsPerWorker: 1 });
    onTestFinished(() => model.dispose());
    await model.learn(480);
    model.setOptions({ learningRate: linear(1e-3, 0) });
    // Counted from step 0, it would begin at a quarter of that.
    expect(Math.max(...(await rates(model, 160)))).toBeGreaterThan(9e-4);
  });

  test("by a hook spans the rest of the call, and resumes exactly", async () => {
    const model = a2c({});
    let bytes;
    const onUpdate = async ({ numTimesteps }) => {
      if (numTimesteps === 16) model.setOptions({ learningRate: linear(1e-2, 0) });
      if (numTimesteps === 24) bytes = await model.serialize();
    };
    await model.learn(48, { callback: { onUpdate } });
    const loaded = await A2C.load(bytes, { env: ENV, learningRate: linear(1e-2, 0) });
    expect(await rates(loaded)).toEqual([0.5e-2, 0.25e-2, 0]);
    expect(loaded.getParameters()).toEqual(model.getParameters());
  });

  test("by a hook is refused where the call has no end", async () => {
    const model = a2c({});
    const onUpdate = () => model.setOptions({ learningRate: linear(1e-2, 0) });
    await expect(model.learn(Infinity, { maxEpisodes: 3, callback: { onUpdate } })).rejects.toThrow(
      /learningRate is a schedule.*scheduleTimesteps/,
    );
    expect(model.options.learningRate).toBe(7e-4);
  });

  test("spans a scheduleTimesteps that comes with it, or ends with one that is under way", async () => {
    const model = await a2c({}).learn(16);
    model.setOptions({ learningRate: linear(1, 0), scheduleTimesteps: 32 });
    expect(await rates(model, 16)).toEqual([0.75, 0.5]);
    model.setOptions({ learningRate: linear(0.5, 0) });
    expect(await rates(model, 16)).toEqual([0.25, 0]);
  });

  test("is told from a function that a load only gets back", async () => {
    const from = (first) => (remaining) => 0.25 + (first - 0.25) * remaining;
    const model = await a2c({ learningRate: from(1) }).learn(16);
    const goOn = async (first) => rates(await reload(model, { learningRate: from(first) }), 16);
    expect(await goOn(1)).toEqual([0.25, 0.25]);
    expect(await goOn(0.75)).toEqual([0.5, 0.25]);
  });
});
