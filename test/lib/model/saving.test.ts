import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import {
  A2C,
  CheckpointCallback,
  CheckpointError,
  OptionError,
  PPO2,
  SteadyError,
  UsageError,
  VecFrameStack,
  VecNormalize,
  linear,
  loadModel,
  makeEnv,
  makeVecEnv,
} from "steady-rl";
import { readCheckpoint, serializeCheckpoint } from "../../../lib/storage/index.js";
import { NUMBER, Quiz, Script, TINY } from "../../support/tasks.js";
import { temporaryFolder } from "../../support/temporary-folder.js";

const cartPoles = (nEnvs, seed) => makeVecEnv("CartPole-v1", { nEnvs, seed });
const DETERMINISTIC = { deterministic: true };

/** A model that was stopped three steps into its second rollout. */
async function interrupted(env, options = {}) {
  const model = new PPO2("MlpPolicy", env, { ...TINY, ...options });
  return model.learn(32 * env.numEnvs, { callback: () => model.numTimesteps < 11 * env.numEnvs });
}

async function updateSteps(model, timesteps) {
  const steps = [];
  await model.learn(timesteps, {
    callback: { onUpdate: (event) => void steps.push(event.numTimesteps) },
  });
  return steps;
}

test("a model loads without an env, predicts, and loses nothing when it is saved again", async () => {
  const model = await interrupted(await cartPoles(2));
  const path = await model.save(join(temporaryFolder(), "model"));
  expect(path).toMatch(/model\.zip$/);
  const loaded = await loadModel(path);
  expect(loaded).toBeInstanceOf(PPO2);
  expect([loaded.envId, loaded.numTimesteps, loaded.getEnv()]).toEqual([
    "CartPole-v1",
    22,
    undefined,
  ]);
  expect(loaded.options).toEqual(model.options);
  expect(await readCheckpoint(await loaded.serialize())).toEqual(await readCheckpoint(path));
  const samples = (source) => Array.from({ length: 30 }, () => source.predict([0, 0, 0, 0]).action);
  expect(samples(loaded)).toEqual(samples(model));

  await expect(loaded.learn()).rejects.toThrow(UsageError);
  loaded.setEnv(await cartPoles(2));
  expect((await loaded.learn()).getParameters()).toEqual((await model.learn()).getParameters());
  await expect(A2C.load(path)).rejects.toThrow(/A2C.load was given a model of "PPO2"/);
});

test.each([
  [1, [30, 38]],
  [3, [46]],
])("a run on 2 envs goes on with %i, in rollouts of 8 steps each", async (nEnvs, steps) => {
  const bytes = await (await interrupted(await cartPoles(2))).serialize();
  expect(await updateSteps(await PPO2.load(bytes, { env: await cartPoles(nEnvs) }), 16)).toEqual(
    steps,
  );
});

test("overrides replace saved options, but not the network's", async () => {
  const bytes = await (await interrupted(await cartPoles(2))).serialize();
  const overrides = { nSteps: 3, learningRate: 1e-5, policyKwargs: { optimizer: "rmsprop" } };
  const model = await PPO2.load(bytes, { env: await cartPoles(2), ...overrides });
  expect(model.options).toMatchObject({ ...overrides, policyKwargs: { netArch: [8] } });
  expect(await updateSteps(model, 12)).toEqual([28, 34]);
  await expect(PPO2.load(bytes, { policyKwargs: { netArch: [9] } })).rejects.toThrow(OptionError);
  await expect(PPO2.load(bytes, { learning_rate: 1 })).rejects.toThrow(/learningRate/);
  await expect(PPO2.load(bytes, await cartPoles(2))).rejects.toThrow(/\{ env \}/);
});

test("another seed or forceReset takes a loaded run elsewhere; the same seed does not", async () => {
  const bytes = await (await interrupted(await cartPoles(2))).serialize();
  const end = async (options) =>
    (
      await (await PPO2.load(bytes, { env: await cartPoles(2), ...options })).learn()
    ).getParameters();
  const exact = await end({});
  expect(await end({ seed: TINY.seed })).toEqual(exact);
  expect(await end({ seed: 1 })).not.toEqual(exact);
  expect(await end({ forceReset: true })).not.toEqual(exact);
});

test("another kind of env starts new episodes, and the unfinished rollout is still used", async () => {
  const model = await interrupted(
    await makeVecEnv(() => new Quiz(NUMBER, new Script().actionSpace)),
  );
  const script = new Script();
  const loaded = await PPO2.load(await model.serialize(), { env: script });
  expect(await updateSteps(loaded)).toEqual([16, 24, 32]);
  expect([script.resets, script.actions.length]).toEqual([1, 21]);
});

test("a run that had no BLAS looks for none when it goes on, unless it is told to", async () => {
  const options = {
    nSteps: 256,
    batchSize: 256,
    nEpochs: 1,
    policyKwargs: { netArch: [256, 256] },
  };
  onTestFinished(() => void vi.unstubAllEnvs());
  vi.stubEnv("STEADY_RL_NATIVE", "none");
  vi.stubEnv("STEADY_RL_BLAS", "none");
  const bytes = await (await new PPO2("MlpPolicy", "CartPole-v1", options).learn(1)).serialize();
  expect((await readCheckpoint(bytes)).engine).toEqual({ name: "wasm", blas: undefined });

  vi.stubEnv("STEADY_RL_BLAS", join(temporaryFolder(), "missing.so"));
  const goOn = async (given) => (await PPO2.load(bytes, { env: "CartPole-v1", ...given })).learn(1);
  expect((await goOn({})).numTimesteps).toBe(512);
  await expect(goOn({ blas: true })).rejects.toThrow(/STEADY_RL_BLAS/);
});

test.each([Infinity, Number.MAX_SAFE_INTEGER])("a budget of %d is saved", async (timesteps) => {
  const model = await interrupted(await cartPoles(1));
  await model.learn(timesteps, { callback: () => false });
  const loaded = await PPO2.load(await model.serialize(), { env: await cartPoles(1) });
  await loaded.learn(undefined, { callback: () => loaded.numTimesteps < 50 });
  expect(loaded.numTimesteps).toBe(50);
});

test("a model can be saved after its env was closed", async () => {
  const env = await cartPoles(2);
  const model = await interrupted(env);
  await env.close();
  expect((await PPO2.load(await model.serialize())).getParameters()).toEqual(model.getParameters());
});

test.each([
  [() => new Map(), /Map/],
  [() => Promise.reject(new Error("boom")), /boom/],
])("an env whose getState fails is reported, after the model is saved", async (getState, cause) => {
  const model = await interrupted(
    await makeVecEnv(() => Object.assign(new Quiz(NUMBER, NUMBER), { getState })),
  );
  const path = join(temporaryFolder(), "model.zip");
  const saving = model.save(path);
  await expect(saving).rejects.toThrow(/was saved and can be loaded/);
  await expect(saving).rejects.toThrow(cause);
  expect((await PPO2.load(path)).getParameters()).toEqual(model.getParameters());
});

test("after setEnv, the state of the old envs is not saved", async () => {
  const model = await interrupted(await cartPoles(2));
  const savedEnvs = async () => (await readCheckpoint(await model.serialize())).training.envs;
  expect(await savedEnvs()).toBeDefined();
  model.setEnv(await cartPoles(2));
  expect(await savedEnvs()).toBeUndefined();
});

test.each([false, true])(
  "scheduleTimesteps spans two calls (with a load between: %s)",
  async (reloads) => {
    const options = {
      ...TINY,
      nSteps: 250,
      learningRate: linear(1e-3, 0),
      scheduleTimesteps: 1000,
    };
    const rates = {};
    const callback = {
      onUpdate: (event) => void (rates[event.numTimesteps] = event.metrics.learningRate),
    };
    let model = await new A2C("MlpPolicy", "CartPole-v1", options).learn(500, { callback });
    if (reloads) model = await A2C.load(await model.serialize(), { env: "CartPole-v1" });
    await model.learn(500, { callback });
    expect([rates[500], rates[750], rates[1000]]).toEqual([5e-4, 2.5e-4, 0]);
  },
);

test("a function is asked for by name before training, also after a second save", async () => {
  const clipRange = () => 0.1;
  const first = await PPO2.load(
    await (await interrupted(await cartPoles(1), { clipRange })).serialize(),
  );
  const model = await PPO2.load(await first.serialize(), { env: "CartPole-v1" });
  expect([0, 1]).toContain(model.predict([0, 0, 0, 0]).action);
  await expect(model.learn()).rejects.toThrow(/function as clipRange/);
  model.setOptions({ clipRange });
  expect((await model.learn()).numTimesteps).toBe(32);
});

test("a save that is not awaited, or comes while the envs step, resumes exactly", async () => {
  const saves = [];
  const slowEnv = () => {
    const env = makeEnv("CartPole-v1");
    const [step, getState] = [env.step.bind(env), env.getState.bind(env)];
    const later = (value) => new Promise((resolve) => setImmediate(() => resolve(value())));
    env.getState = () => later(getState);
    env.step = (action) => {
      if (model.numTimesteps === 12) saves.push(model.serialize());
      return later(() => step(action));
    };
    return env;
  };
  const model = new PPO2("MlpPolicy", slowEnv(), TINY);
  const callback = () => void (model.numTimesteps === 4 && saves.push(model.serialize()));
  await model.learn(24, { callback });
  const loaded = await Promise.all(
    saves.map(async (bytes) => PPO2.load(await bytes, { env: slowEnv() })),
  );
  expect(loaded.map(({ numTimesteps }) => numTimesteps)).toEqual([4, 13]);
  for (const other of loaded)
    expect((await other.learn()).getParameters()).toEqual(model.getParameters());
});

describe("preprocessing", () => {
  test("each checkpoint keeps the statistics of its moment", async () => {
    const rising = Array.from({ length: 32 }, (_, step) => ({ observation: [step], reward: 1 }));
    const env = new VecNormalize(await makeVecEnv(() => new Script(rising, NUMBER)));
    const model = new A2C("MlpPolicy", env, { ...TINY, learningRate: 0.01 });
    const folder = temporaryFolder();
    const actions = {};
    const record = ({ numTimesteps }) =>
      void (actions[numTimesteps] = model.predict([5], DETERMINISTIC).action);
    await model.learn(32, {
      callback: [new CheckpointCallback({ saveFreq: 3, savePath: folder }), record],
    });
    // No update lies between these two steps, so only the statistics differ.
    expect(actions[12]).not.toEqual(actions[15]);
    for (const step of [12, 15]) {
      const loaded = await loadModel(join(folder, `rl_model_${step}_steps.zip`));
      expect(loaded.predict([5], DETERMINISTIC).action).toEqual(actions[step]);
    }
  });

  test("in a new process, an agent on a bare env acts as the model did on its wrapped one", async () => {
    const wrapped = async (seed) =>
      new VecFrameStack(new VecNormalize(await makeVecEnv("Pendulum-v1", { seed })), 3);
    const model = await new PPO2("MlpPolicy", await wrapped(0), {
      ...TINY,
      normalize: false,
      learningRate: 0.01,
    }).learn(256);
    const path = await model.save(join(temporaryFolder(), "model.zip"));
    const env = await wrapped(7);
    const expected = [];
    for (let observations = await env.reset(); expected.length < 10;) {
      const { action } = model.predict(observations, DETERMINISTIC);
      expected.push(action.at(0)[0]);
      ({ observations } = await env.step(action));
    }

    const script = `
      import { loadModel, makeEnv } from "steady-rl";
      const agent = (await loadModel(process.argv[1])).agent({ deterministic: true });
      const env = makeEnv("Pendulum-v1");
      const actions = [];
      for (let { observation } = env.reset({ seed: 7 }); actions.length < 10; ) {
        const action = agent.act(observation);
        actions.push(action[0]);
        ({ observation } = env.step(action));
      }
      console.log(JSON.stringify(actions));`;
    const { stdout } = await promisify(execFile)(process.execPath, [
      "--input-type=module",
      "-e",
      script,
      path,
    ]);
    expect(JSON.parse(stdout)).toEqual(expected);
    expect(new Set(expected).size).toBe(10);
  });
});

describe("a well-formed file with wrong contents", () => {
  const edited = async (edit) => {
    const tree = await readCheckpoint(await (await interrupted(await cartPoles(2))).serialize());
    edit(tree);
    return serializeCheckpoint(tree);
  };

  test.each([
    [
      "a network larger than its weights",
      (tree) => (tree.options.values.policyKwargs.netArch = [9000, 9000]),
    ],
    ["a huge space", (tree) => (tree.actionSpace = { type: "Box", shape: [1e8], low: 0, high: 1 })],
    [
      "a huge frame stack",
      (tree) => (tree.preprocessing.stack = { nStack: 1e7, channelsOrder: "last" }),
    ],
    ["a NaN weight", (tree) => (tree.parameters["value_net.bias"].data[0] = NaN)],
    ["a missing weight", (tree) => delete tree.parameters["value_net.bias"]],
    ["an unknown algorithm", (tree) => (tree.algorithm = "constructor")],
    ["an unknown policy", (tree) => (tree.policy = "./policy.js")],
    ["a stuck generator", (tree) => (tree.random.streams.actions = [0, 0, 0, 0])],
    ["a negative counter", (tree) => (tree.training.progress.timesteps = -1)],
    [
      "a position past the rollout",
      (tree) => (tree.training.trainer.collector.rollout.position = 9),
    ],
    [
      "short optimizer state",
      (tree) => (tree.training.trainer.learner.descents.policy.state.mean = new Float32Array(1)),
    ],
  ])("%s is a CheckpointError", async (_name, edit) => {
    const bytes = await edited(edit);
    const resume = async () => (await loadModel(bytes, { env: await cartPoles(2) })).learn();
    await expect(resume()).rejects.toThrow(CheckpointError);
  });

  test("a rollout beyond memory is refused with its size, and can be overridden", async () => {
    const bytes = await edited((tree) => (tree.options.values.nSteps = 1e12));
    const env = await cartPoles(2);
    await expect(loadModel(bytes, { env })).rejects.toThrow(SteadyError);
    expect((await (await loadModel(bytes, { env, nSteps: 8 })).learn()).numTimesteps).toBe(64);
  });
});

test("envs made with other options start new episodes, and do not inherit the saved ones", async () => {
  const pendulum = (envOptions) => makeVecEnv("Pendulum-v1", { envOptions });
  const model = new A2C("MlpPolicy", await pendulum({ maxEpisodeSteps: 50, g: 5 }), { nSteps: 10 });
  const saved = await (await model.learn(20)).serialize();
  const firstEpisode = async (envOptions) => {
    const loaded = await A2C.load(saved, { env: await pendulum(envOptions) });
    return (await loaded.learn(100, { maxEpisodes: 1 })).numTimesteps - 20;
  };
  expect(await firstEpisode({ g: 5, maxEpisodeSteps: 50 })).toBe(30);
  expect(await firstEpisode({ g: 9, maxEpisodeSteps: 50 })).toBe(50);
  expect(await firstEpisode({ g: 5, maxEpisodeSteps: 7 })).toBe(7);
});
