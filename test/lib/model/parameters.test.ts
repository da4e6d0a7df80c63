import { describe, expect, test } from "vitest";
import { A2C, EnvError, OptionError, PPO2, TrainingError, makeVecEnv } from "steady-rl";
import { ENGINES } from "../../support/reference.js";
import { Script, TINY } from "../../support/tasks.js";

const changed = (before, after) =>
  Object.keys(before).filter((name) => before[name].data.some((x, i) => x !== after[name].data[i]));

test("parameters have Stable-Baselines3's names, and are copies", () => {
  const model = new PPO2("MlpPolicy", "Pendulum-v1", {
    policyKwargs: { netArch: { pi: [5, 6], vf: [] }, logStdInit: -2 },
  });
  const parameters = model.getParameters();
  expect(Object.entries(parameters).map(([name, { shape }]) => `${name} ${shape}`)).toEqual([
    "mlp_extractor.policy_net.0.weight 3,5",
    "mlp_extractor.policy_net.0.bias 5",
    "mlp_extractor.policy_net.2.weight 5,6",
    "mlp_extractor.policy_net.2.bias 6",
    "action_net.weight 6,1",
    "action_net.bias 1",
    "log_std 1",
    "value_net.weight 3,1",
    "value_net.bias 1",
  ]);
  parameters.log_std.data[0] = 7;
  expect(model.getParameters().log_std.data[0]).toBe(-2);
});

test("weights start with Stable-Baselines3's gains, or as in PyTorch without orthoInit", () => {
  const create = (orthoInit) =>
    new PPO2("MlpPolicy", "CartPole-v1", { policyKwargs: { orthoInit } }).getParameters();
  const norm = (name) => Math.hypot(...create(true)[name].data);
  // Each of the fewer rows or columns has the gain's length.
  expect(norm("mlp_extractor.policy_net.0.weight")).toBeCloseTo(Math.SQRT2 * Math.sqrt(4), 4);
  expect(norm("action_net.weight")).toBeCloseTo(0.01 * Math.sqrt(2), 6);
  expect(norm("value_net.weight")).toBeCloseTo(1, 4);
  expect(norm("value_net.bias")).toBe(0);
  const largest = Math.max(...create(false)["mlp_extractor.value_net.2.weight"].data.map(Math.abs));
  expect(largest).toBeCloseTo(1 / Math.sqrt(64), 2);
});

describe("setParameters", () => {
  test("takes only the body to a new task when asked, and otherwise changes nothing", () => {
    const source = new PPO2("MlpPolicy", "MountainCar-v0", { seed: 0 }).getParameters();
    const model = new PPO2("MlpPolicy", "MountainCarContinuous-v0", { seed: 1 });
    const before = model.getParameters();
    const body = Object.fromEntries(
      Object.entries(source).filter(([name]) => name.startsWith("mlp_")),
    );
    const bias = (data) => ({ ...body, "value_net.bias": { shape: [1], data } });
    const partly = { exactMatch: false };

    expect(() => model.setParameters(body)).toThrow(/"action_net.weight" is missing.*exactMatch/);
    expect(() => model.setParameters({ ...before, extra: before.log_std })).toThrow(
      /no parameter "extra"/,
    );
    expect(() => model.setParameters(source, partly)).toThrow(
      /"action_net.weight".*shape \[64, 1\]/,
    );
    expect(() => model.setParameters(bias([NaN]), partly)).toThrow(/NaN but must be a finite/);
    expect(() => model.setParameters(bias([1, 2]), partly)).toThrow(OptionError);
    expect(() => model.setParameters({ logStd: before.log_std }, partly)).toThrow(
      /nearest is "log_std"/,
    );
    expect(model.getParameters()).toEqual(before);

    model.setParameters({ ...body, extra: before.log_std }, partly);
    expect(model.getParameters()).toEqual({ ...before, ...body });
  });

  test("reaches training, also from a hook", async () => {
    const script = new Script();
    const model = new A2C("MlpPolicy", script, TINY);
    const prefer = (data) =>
      model.setParameters({ "action_net.bias": { shape: [2], data } }, { exactMatch: false });
    prefer([50, 0]);
    await model.learn(16, { callback: () => void (model.numTimesteps === 3 && prefer([0, 50])) });
    expect(script.actions.join("")).toBe("0001111111111111");
  });
});

describe.each(ENGINES)("on %s", (engine) => {
  test("frozen parameters stay as they are despite momentum and weight decay", async () => {
    const policyKwargs = { netArch: [8], optimizerKwargs: { weightDecay: 0.1 } };
    const model = new PPO2("MlpPolicy", "CartPole-v1", {
      ...TINY,
      nEpochs: 2,
      policyKwargs,
      engine,
    });
    const before = (await model.learn(8)).getParameters();
    model.setOptions({ frozenParameters: ["mlp_extractor", "value_net.bias"] });
    const after = (await model.learn(8)).getParameters();
    expect(changed(before, after)).toEqual([
      "action_net.weight",
      "action_net.bias",
      "value_net.weight",
    ]);
  });

  test.each([
    [{ reward: 1e30 }, /loss turned NaN.*rewards as large as 1\.0e\+30/],
    [{ observation: [1e30] }, /observations as large as 1\.0e\+30/],
  ])(
    "a loss that overflows on %o names its cause, and the model goes on unharmed",
    async (step, cause) => {
      const script = new Script([{ reward: 1 }]);
      const options = {
        ...TINY,
        normalize: false,
        batchSize: 2,
        nEpochs: 2,
        policyKwargs: { netArch: [] },
        engine,
      };
      const model = await new PPO2("MlpPolicy", script, options).learn(8);
      const before = model.getParameters();
      // Most minibatches are sound, and their steps are undone with the rest.
      script.steps = [step, { terminated: true }, {}, {}, {}, {}, {}, {}];
      const failure = model.learn(8);
      await expect(failure).rejects.toThrow(TrainingError);
      await expect(failure).rejects.toThrow(cause);
      expect(model.getParameters()).toEqual(before);

      script.steps = [{ reward: 1 }];
      const loaded = await PPO2.load(await model.serialize(), { env: script });
      for (const survivor of [model, loaded]) {
        expect(changed(before, (await survivor.learn(8)).getParameters())).toContain(
          "value_net.bias",
        );
      }
    },
  );
});

test.each([1e25, 3e38])(
  "a learning rate of %d is blamed, and no hook sees a weight overflow",
  async (learningRate) => {
    const model = new A2C("MlpPolicy", await makeVecEnv("Pendulum-v1"), { ...TINY, learningRate });
    const isFinite = () =>
      Object.values(model.getParameters()).every(({ data }) => data.every(Number.isFinite));
    const onUpdate = () => expect(isFinite()).toBe(true);
    await expect(model.learn(800, { callback: { onUpdate } })).rejects.toThrow(
      /too high a learning rate/,
    );
    expect(isFinite()).toBe(true);
  },
);

test("a NaN observation stops training before any hook can save it", async () => {
  const env = await makeVecEnv((index) => new Script([{}, { observation: [index ? NaN : 0] }]), {
    nEnvs: 2,
  });
  const model = new A2C("MlpPolicy", env, TINY);
  const seen = [];
  const failure = model.learn(16, { callback: ({ numTimesteps }) => void seen.push(numTimesteps) });
  await expect(failure).rejects.toThrow(EnvError);
  await expect(failure).rejects.toThrow(/Env 1\b.*NaN/);
  expect(seen).toEqual([2]);
});
