import { describe, expect, onTestFinished, test, vi } from "vitest";
import { ACER, ACKTR, Box, Discrete, OptionError, TrainingError, makeVecEnv } from "steady-rl";
import { ENGINES } from "../../support/engines.js";
import { MaskedQuiz, Quiz, Script } from "../../support/tasks.js";

const IMAGE = new Box({ low: 0, high: 255, shape: [36, 36, 1], dtype: "uint8" });
const EAGER_REPLAY = { replayStart: 0, replayRatio: 2 };
const weightsOf = (model) => Object.values(model.getParameters()).flatMap(({ data }) => [...data]);

describe.each([
  ["ACKTR", ACKTR, { coldIter: 0, kfacBlockSize: 16 }],
  ["ACER", ACER, EAGER_REPLAY],
])("%s", (_name, Class, own) => {
  const options = { ...own, nSteps: 4, seed: 0, threads: 1, policyKwargs: { netArch: [8] } };

  test("trains every parameter but the frozen", async () => {
    const frozenParameters = ["action_net.bias"];
    const model = new Class("MlpPolicy", "CartPole-v1", { ...options, frozenParameters });
    const before = model.getParameters();
    await model.learn(24);
    const still = Object.entries(model.getParameters()).filter(([name, { data }]) =>
      data.every((x, i) => x === before[name].data[i]),
    );
    expect(still.map(([name]) => name)).toEqual(frozenParameters);
  });

  test("refuses to unroll a recurrent policy over a very long rollout", () => {
    const build = (policy) => new Class(policy, "CartPole-v1", { nSteps: 2048 });
    expect(() => build("MlpLstmPolicy")).toThrow(/one sequence, of at most 1024/);
    expect(build("MlpPolicy").options.nSteps).toBe(2048);
  });

  test("refuses a rollout that is too large for its container", () => {
    const limit = vi.spyOn(process, "constrainedMemory").mockReturnValue(2 ** 29);
    onTestFinished(() => limit.mockRestore());
    expect(() => new Class("MlpPolicy", "CartPole-v1", { nSteps: 2e7 })).toThrow(/at most 0.5 GiB/);
  });

  test.each(ENGINES)("gives the wasm engine's weights on %s, under masks", async (engine) => {
    const train = async (engine) => {
      const env = await makeVecEnv(() => new MaskedQuiz(), { nEnvs: 2 });
      return weightsOf(await new Class("MlpPolicy", env, { ...options, engine }).learn(32));
    };
    expect(await train(engine)).toEqual((await train("wasm")).map((x) => expect.closeTo(x, 3)));
  });

  test.each([{ reward: 1e38 }, { observation: [1e38] }])(
    "keeps its weights after %o, and can go on",
    async (bad) => {
      const env = new Script([{ reward: 1 }]);
      const model = await new Class("MlpPolicy", env, {
        ...options,
        normalize: false,
        policyKwargs: { netArch: [] },
      }).learn(16);
      const before = weightsOf(model);
      env.steps = [bad, {}];
      await expect(model.learn(4)).rejects.toThrow(TrainingError);
      expect(weightsOf(model)).toEqual(before);
      env.steps = [{ reward: 1 }];
      expect(weightsOf(await model.learn(40))).not.toEqual(before);
    },
  );
});

test("ACKTR holds a step's KL divergence to its trust region", async () => {
  const env = await makeVecEnv(
    () => new Quiz(new Discrete(1), new Discrete(2), (_, action) => 100 * action),
    { nEnvs: 50 },
  );
  const options = { coldIter: 0, momentum: 0, learningRate: 1, vfCoef: 0, entCoef: 0, seed: 0 };
  const model = new ACKTR("MlpPolicy", env, { ...options, policyKwargs: { netArch: [] } });
  const before = [...model.inspect(0).probabilities];
  const after = (await model.learn(1)).inspect(0).probabilities;
  const kl = before.reduce((sum, p, i) => sum + p * Math.log(p / after[i]), 0);
  // Half of kfacClip, less the little that damping takes.
  expect(kl / 0.0005).toBeGreaterThan(0.95);
  expect(kl / 0.0005).toBeLessThan(1);
});

describe("ACER", () => {
  test("values the observation at a time limit with the weights of the replay", async () => {
    const env = new Script([{ observation: [1], truncated: true }], new Discrete(1));
    const options = {
      nSteps: 2,
      gamma: 0.5,
      learningRate: 0,
      replayStart: 0,
      replayRatio: 20,
      seed: 0,
    };
    const model = new ACER("MlpPolicy", env, {
      ...options,
      normalize: false,
      policyKwargs: { netArch: [] },
    });
    const losses = [];
    for (const slope of [4, 12]) {
      model.setParameters(
        { "q_net.weight": { shape: [1, 1], data: [slope] } },
        { exactMatch: false },
      );
      await model.learn(2, {
        callback: { onUpdate: ({ metrics }) => void losses.push(metrics.qLoss) },
      });
    }
    // Every step starts at 0, where Q is 0, and its target is γ · slope: ½·2², then ½·6².
    expect(losses).toEqual([expect.closeTo(2), expect.closeTo(18)]);
  });

  test("values it by the actions that are allowed there", async () => {
    const env = new Script([{ observation: [1], truncated: true }]);
    env.actionMask = () => (env.resets > env.actions.length ? [1, 0] : [0, 1]);
    const options = { nSteps: 2, gamma: 0.5, normalize: false, policyKwargs: { netArch: [] } };
    const model = new ACER("MlpPolicy", env, options);
    model.setParameters(
      { "q_net.weight": { shape: [1, 2], data: [100, 4] } },
      { exactMatch: false },
    );
    const losses = [];
    await model.learn(2, {
      callback: { onUpdate: ({ metrics }) => void losses.push(metrics.qLoss) },
    });
    expect(losses).toEqual([expect.closeTo(0.5 * (0.5 * 4) ** 2)]);
  });

  test("replays replayRatio times on average, from replayStart on", async () => {
    const counts = [];
    const model = new ACER("MlpPolicy", new Script(), {
      nSteps: 1,
      replayStart: 5,
      seed: 0,
      policyKwargs: { netArch: [] },
    });
    await model.learn(1004, {
      callback: { onUpdate: ({ metrics }) => void counts.push(metrics.nUpdates) },
    });
    expect(counts.slice(0, 4)).toEqual([1, 2, 3, 4]);
    // The standard deviation of this mean is 0.06.
    expect((counts.at(-1) - 1004) / 1000).toBeCloseTo(4, 0.3);
  });

  test("keeps images as bytes, up to bufferSize, for any number of envs, unless told not to", async () => {
    const source = () => new Quiz(IMAGE, new Discrete(2));
    const options = {
      nSteps: 10,
      bufferSize: 50,
      replayStart: 50,
      replayRatio: 0.1,
      policyKwargs: { netArch: [] },
    };
    const imagesIn = async (model) => {
      const [full, bare] = [
        await model.serialize(),
        await model.serialize({ replayBuffer: false }),
      ];
      return Math.round((full.length - bare.length) / IMAGE.size / 10) * 10;
    };
    const model = await new ACER(
      "MlpPolicy",
      await makeVecEnv(source, { nEnvs: 2 }),
      options,
    ).learn(160);
    expect(await imagesIn(model)).toBe(100);
    const loaded = await ACER.load(await model.serialize(), {
      env: await makeVecEnv(source, { nEnvs: 3 }),
    });
    expect(await imagesIn(loaded)).toBe(100);
    expect(await imagesIn(await loaded.learn(30))).toBe(130);
  });

  test("refuses buffers that are too large or too small", () => {
    const build = (options) => () => new ACER("MlpPolicy", "CartPole-v1", options);
    expect(build({ bufferSize: 1e13 })).toThrow(/Set bufferSize well below \d+/);
    expect(build({ bufferSize: 500 })).toThrow(OptionError);
  });
});
