import * as rl from "steady-rl";
import { describe, expect, test } from "vitest";
import BitFlipping from "../../support/bit-flipping.js";
import { SMALL, UNIT, create } from "../../support/small-models.js";
import { Script } from "../../support/tasks.js";

const { A2C, ACER, ACKTR, Box, DQN, Dict, Discrete, DummyVecEnv, EnvError, PPO2, SAC } = rl;
const { ExpertDataset, TrainingError, VecCheckNan, VecEnvWrapper, VecNormalize, loadModel } = rl;

const WIDE = new Box({ low: -Infinity, high: Infinity, shape: [1], dtype: "float64" });
const BEYOND = /3\.4e38/;

/** Ordinary steps, but for `odd` in its third. */
class OnceOdd extends Script {
  observationSpace = WIDE;
  constructor(odd, actionSpace?) {
    const usual = (i) => ({ observation: [i % 3], reward: i % 2, truncated: i % 7 === 6 });
    super(
      Array.from({ length: 200 }, (_, i) => ({ ...usual(i), ...(i === 2 && odd) })),
      actionSpace,
    );
  }
}

const vec = (env) => new DummyVecEnv([() => env]);
const OPTIONS = new Map<unknown, object>([
  [PPO2, { nSteps: 8, batchSize: 8, nEpochs: 1 }],
  [A2C, { nSteps: 8 }],
  [ACKTR, { nSteps: 8 }],
  [ACER, { nSteps: 8, bufferSize: 32, replayStart: 8 }],
  [DQN, { ...SMALL, bufferSize: 99 }],
  [SAC, { ...SMALL, bufferSize: 99 }],
]);
function modelOn(Class, odd, wrap) {
  const env = wrap(vec(new OnceOdd(odd, Class === SAC ? UNIT : undefined)));
  const options = { seed: 0, threads: 1, policyKwargs: { netArch: [] }, ...OPTIONS.get(Class) };
  return new Class("MlpPolicy", env, { ...options, normalize: wrap === WRAPS.own });
}
const WRAPS = {
  bare: (env) => env,
  own: (env) => env,
  normalised: (env) => new VecNormalize(env),
  frozen: (env) => new VecNormalize(env, { training: false }),
};

describe.each(Object.entries(WRAPS))("%s", (name, wrap) => {
  test.each([
    [PPO2, { reward: -1e200 }],
    [PPO2, { observation: [1e39] }],
    [PPO2, { observation: [1e39], truncated: true }],
    [DQN, { reward: 1e39 }],
    [DQN, { observation: [-1e200] }],
    [DQN, { observation: [1e39], terminated: true }],
  ])("%o refuses %j at its step, and learns on unharmed", async (Class, odd) => {
    const model = modelOn(Class, odd, wrap);
    const error = await model.learn(16).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(EnvError);
    expect(error.message).toMatch(BEYOND);
    expect(model.numTimesteps).toBe(2);
    await model.learn(16);
    const loaded = await loadModel(await model.serialize());
    for (const { reward, nextObservation } of loaded.replayBuffer ?? []) {
      expect(Math.abs(reward) + Math.abs(nextObservation[0])).toBeLessThan(4);
    }
    if (name === "bare") return;
    const { leafRms, retRms } = model.playing.preprocessing().normalizer;
    expect(leafRms[0].var[0] + retRms.var[0]).toBeLessThan(10);
  });
});

test.each([...OPTIONS.keys()])(
  "%o saves a file that trains on, after a huge float32",
  async (Class) => {
    for (const odd of [{ reward: 3e38 }, { observation: [-1e30] }]) {
      for (const wrap of [WRAPS.bare, WRAPS.normalised, WRAPS.own]) {
        const model = modelOn(Class, odd, wrap);
        const error = await model.learn(16).then(
          () => undefined,
          (thrown) => thrown,
        );
        if (wrap !== WRAPS.bare) expect(error).toBeInstanceOf(EnvError);
        else if (error) expect(error).toBeInstanceOf(TrainingError);
        const env = vec(new OnceOdd({}, model.actionSpace));
        const loaded = await loadModel(await model.serialize(), { env });
        if (loaded.replayBuffer && wrap === WRAPS.bare) {
          if (error) expect(error.message).toMatch(/replayBuffer, clear\(\)/);
          loaded.replayBuffer.clear();
        }
        await loaded.learn(16);
        [model, loaded].forEach((one) => one.dispose());
      }
    }
  },
);

describe("a value that float32 holds, under VecNormalize", () => {
  const play = async (steps, observationSpace?) => {
    const script = Object.assign(new Script(steps), observationSpace && { observationSpace });
    const env = new VecNormalize(vec(script));
    await env.reset();
    const errors = [];
    for (let i = 0; i < steps.length; i++) {
      await env.step([0]).catch(({ message }) => errors.push(message));
    }
    return { env, errors };
  };

  test.each([
    [{ reward: 1e30 }, /reward is 1e\+30, over a billion times/],
    [{ reward: -Number.MAX_SAFE_INTEGER }, /reward is -9007/],
    [{ observation: [2 ** 40] }, /1099511627776 at element 0, over a billion times/],
    [{ observation: [2 ** 40] }, /1099511627776 at element 0, over a billion times/, WIDE],
  ])("is refused if it would leave all others at 0: %j", async (odd, message, space?) => {
    const usual = [1, 2].map((x) => ({ observation: [x], reward: x }));
    const { env, errors } = await play([...usual, { ...usual[0], ...odd }], space);
    expect(errors).toEqual([expect.stringMatching(message)]);
    expect(env.obsRms.var[0] + env.retRms.var[0]).toBeLessThan(10);
  });

  test.each([[[1e18, 3e18, 2e18]], [[0, 0, 0, 1e18]], [[1e-20, 1e-20, 1e6]]])(
    "is taken if it is large throughout, rare, or follows tiny ones: %j",
    async (values) => {
      const { env, errors } = await play(values.map((x) => ({ observation: [x], reward: x })));
      expect(errors).toEqual([]);
      expect(Math.round(env.obsRms.count)).toBe(values.length + 1);
    },
  );
});

test("a refused step feeds no part of the statistics", async () => {
  const script = new Script([{ observation: { a: [5], b: [1e39] }, reward: 1 }]);
  script.observationSpace = new Dict({ a: WIDE, b: WIDE });
  script.reset = () => ({ observation: { a: [0], b: [0] } });
  const env = new VecNormalize(vec(script));
  await env.reset();
  const before = env.normalizer.getStatistics();
  await expect(env.step([0])).rejects.toThrow(/1e\+39 at element 0 of key "b"/);
  expect(env.normalizer.getStatistics()).toEqual(before);
});

describe("a reward that a VecEnv wrapper spoils is refused", () => {
  class Spoiling extends VecEnvWrapper {
    async step(actions) {
      const result = await this.venv.step(actions);
      result.rewards[0] = 1e39;
      return result;
    }
  }
  test.each([
    ["on its own", (env) => new Spoiling(env)],
    ["under VecNormalize", (env) => new VecNormalize(new Spoiling(env))],
    ["around VecNormalize", (env) => new Spoiling(new VecNormalize(env))],
  ])("%s", async (_, wrap) => {
    const model = create(DQN, wrap(vec(new Script())));
    await expect(model.learn(4)).rejects.toThrow(/Env 0's reward is 1e\+39/);
    expect(model.replayBuffer.size).toBe(0);
  });
});

test("neither clipping nor rawReward hides one, and VecCheckNan reports one", async () => {
  const stepOf = async (env) => (await env.reset(), env.step([0]));
  const clipped = new rl.ClipReward(new Script([{ reward: 1e39 }]));
  await expect(stepOf(vec(clipped))).rejects.toThrow(/the reward 1e\+39/);
  await expect(stepOf(vec(new Script([{ rawReward: NaN }])))).rejects.toThrow(/rawReward NaN/);
  const wide = Object.assign(new Script([{ observation: [1e39] }]), { observationSpace: WIDE });
  await expect(stepOf(new VecCheckNan(vec(wide)))).rejects.toThrow(BEYOND);
});

test("a model with a normaliser does not act on one", () => {
  const stacked = new rl.VecFrameStack(new VecNormalize(vec(new OnceOdd({}))), 2);
  const model = create(DQN, stacked, { scheduleTimesteps: 10 });
  for (const value of [1e39, -Infinity]) {
    expect(() => model.predict([1, value])).toThrow(BEYOND);
    expect(() => model.explore([1, value])).toThrow(BEYOND);
    expect(() => model.agent().act([value])).toThrow(BEYOND);
  }
  expect(() => model.predict([1, 3e38])).not.toThrow();
});

test("a dataset and hindsight refuse one", async () => {
  const spaces = { observationSpace: WIDE, actionSpace: new Discrete(2) };
  const episode = { observations: [0], actions: [0], rewards: [1e39] };
  expect(() => ExpertDataset.fromEpisodes(spaces, [episode])).toThrow(/the reward 1e\+39/);

  const env = new BitFlipping();
  env.computeReward = (_achieved, _desired, info) => (info ? 1e39 : -1);
  const model = create(DQN, env, { replayBufferClass: "HerReplayBuffer" }, "MultiInputPolicy");
  await expect(model.learn(8)).rejects.toThrow(/computeReward returned 1e\+39/);
});
