import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as rl from "steady-rl";
import { describe, expect, onTestFinished, test } from "vitest";
import CameraEnv from "../../support/camera-env.js";
import { cli } from "../../support/cli.js";
import { Quiz } from "../../support/tasks.js";
import { temporaryFolder } from "../../support/temporary-folder.js";

const { A2C, Box, DQN, Dict, Discrete, DummyVecEnv, IMPALA, Tuple, loadModel } = rl;
const { SpaceError, VecCheckNan, VecFrameStack, VecNormalize } = rl;

const bytes = (...shape) => new Box({ low: 0, high: 255, shape, dtype: "uint8" });
const floats = (...shape) => new Box({ low: 0, high: 1, shape });
const unbounded = (...shape) => new Box({ low: -Infinity, high: Infinity, shape });
const [CAMERA, SPEED] = [bytes(36, 36, 1), floats(1)];
const showing = (space) => new DummyVecEnv([() => new Quiz(space, new Discrete(2))]);
const withSpeed = (camera) => new Dict({ camera, speed: SPEED });
const hasCnn = (model) => Object.keys(model.getParameters()).some((name) => /\.cnn\./.test(name));
const MODULE = { module: join(import.meta.dirname, "../../support/camera-env.js") };

function create(policy, env, policyKwargs = {}, Class = A2C, options = {}) {
  const model = new Class(policy, env, { seed: 0, policyKwargs, ...options });
  onTestFinished(() => model.dispose());
  return model;
}

describe("under a default VecNormalize", () => {
  const wrappings = {
    alone: (env) => new VecNormalize(env),
    "under a stack": (env) => new VecFrameStack(new VecNormalize(env), 2),
    "around a stack": (env) => new VecNormalize(new VecFrameStack(env, 2)),
  };
  describe.each(Object.entries(wrappings))("%s", (_, wrap) => {
    test.each([
      ["a Dict", withSpeed(CAMERA), "MultiInputPolicy"],
      ["a Tuple", new Tuple([CAMERA, SPEED]), "MultiInputPolicy"],
      ["nothing", CAMERA, "CnnPolicy"],
    ])("an image in %s keeps its bytes and its CNN", async (_, space, policy) => {
      const env = wrap(showing(space));
      expect(hasCnn(create(policy, env))).toBe(true);
      const { columns, origin } = await env.reset();
      expect(columns[0]).toBeInstanceOf(Uint8Array);
      if (space !== CAMERA) expect(columns[1]).not.toEqual(origin.raw.columns[1]);
    });
  });

  test("a model trains from replay, and acts the same once it is loaded", async () => {
    const env = new VecNormalize(new DummyVecEnv([() => new CameraEnv()]));
    const options = { bufferSize: 20, learningStarts: 4, batchSize: 2 };
    const model = create("MultiInputPolicy", env, { featuresDim: 4 }, DQN, options);
    await model.learn(8);
    expect(hasCnn(model)).toBe(true);
    expect(env.obsRmsOf("speed").mean[0]).toBeGreaterThan(1000);
    const loaded = await loadModel(await model.serialize());
    const observation = new CameraEnv().show(3);
    expect(loaded.inspect(observation).qValues).toEqual(model.inspect(observation).qValues);
  });

  test("a model of a lone image keeps its settings on a bare env", async () => {
    const model = create(
      "CnnPolicy",
      new VecNormalize(showing(CAMERA), { clipObs: 5, gamma: 0.5 }),
    );
    model.setEnv(showing(CAMERA));
    expect(model.getEnv().normalizer.options.gamma).toBe(0.5);
  });

  test("actors keep the CNN too", async () => {
    const env = { source: MODULE, normalize: true };
    const options = { nWorkers: 1, envsPerWorker: 1, nSteps: 4 };
    const model = create("MultiInputPolicy", env, { featuresDim: 4 }, IMPALA, options);
    await model.learn(16);
    expect(hasCnn(model)).toBe(true);
    expect(model.getEnv().obsRmsOf("speed").mean[0]).toBeGreaterThan(1000);
  });

  test("so does the command", async () => {
    const folder = temporaryFolder();
    writeFileSync(join(folder, "run.json"), JSON.stringify({ env: MODULE.module }));
    const flags = "--algo a2c --policy MultiInputPolicy --n-envs 1 --timesteps 5 --normalize";
    await cli(folder, `train --config run.json ${flags} --out run`);
    expect(hasCnn(await loadModel(join(folder, "run/model.zip")))).toBe(true);
  });

  test("it scales an image that the network is told not to", async () => {
    const env = new VecCheckNan(new VecFrameStack(new VecNormalize(showing(CAMERA)), 2));
    const model = create("CnnPolicy", env, { normalizeImages: false, featuresDim: 4 });
    await model.learn(5);
    expect(Math.max(...(await env.reset()).columns[0])).toBeLessThanOrEqual(10);
  });
});

describe("what looks like pixels is never flattened, or read sideways, without a word", () => {
  test.each([
    ["floats", floats(36, 36, 3), /normalizeImages to false/],
    ["floats with channels first", floats(3, 36, 36), /normalizeImages to false/],
    ["a map of depths", unbounded(48, 64, 1), /normalizeImages to false/],
    ["small floats", floats(28, 28, 1), /normalizeImages to false/],
    ["grey bytes", bytes(36, 36), /one channel if it is grey/],
    ["a film", bytes(4, 36, 36, 3), /\[height, width, channels\]/],
  ])("%s", (_, camera, remedy) => {
    for (const env of [showing(withSpeed(camera)), new VecNormalize(showing(withSpeed(camera)))]) {
      expect(() => create("MultiInputPolicy", env)).toThrow(SpaceError);
      expect(() => create("MultiInputLstmPolicy", env)).toThrow(remedy);
      expect(hasCnn(create("MlpPolicy", env, { netArch: [] }))).toBe(false);
    }
  });

  test("an image that VecNormalize is told to normalise", () => {
    const env = new VecNormalize(showing(withSpeed(CAMERA)), { normObsKeys: ["camera"] });
    expect(() => create("MultiInputPolicy", env)).toThrow(/"camera".*normObsKeys/);
    expect(hasCnn(create("MultiInputPolicy", env, { normalizeImages: false }))).toBe(true);
  });

  test("channels that come first", () => {
    const env = showing(bytes(3, 16, 16));
    const residual = { extractor: "residual" };
    expect(() => create("CnnPolicy", env, residual)).toThrow(/transpose it to \[16, 16, 3\]/);
    const first = { ...residual, channelsFirst: true };
    expect(() => create("CnnPolicy", new VecFrameStack(env, 2), first)).toThrow(/side by side/);
    expect(() => create("CnnPolicy", new VecFrameStack(env, 2, "first"), first)).not.toThrow();
  });

  test.each([[floats(8, 8, 3)], [unbounded(50, 40)], [floats(1000)], [unbounded(30, 50, 5)]])(
    "%s is no image",
    (part) => {
      const env = new VecFrameStack(showing(withSpeed(part)), 4);
      expect(hasCnn(create("MultiInputPolicy", env, { netArch: [] }))).toBe(false);
    },
  );
});

// An A2C under a stack of 2 around a default VecNormalize, saved after 13 of its 30 steps.
describe("a model from a release that normalised its camera and flattened it", () => {
  const stem = join(import.meta.dirname, "../../fixtures/flattened-camera");
  const values = JSON.parse(readFileSync(`${stem}.json`, "utf8"));
  const valueOf = (model) => {
    const [before, now] = [2, 3].map((time) => new CameraEnv().show(time));
    const camera = Array.from(now.camera).flatMap((pixel, i) => [before.camera[i], pixel]);
    return model.inspect({ camera, speed: [...before.speed, ...now.speed] }).value;
  };

  test("acts as it did", async () => {
    expect(valueOf(await loadModel(`${stem}.zip`))).toBeCloseTo(values.saved, 4);
  });

  test.each([
    ["a bare env", (env) => env],
    ["the same wrappers", (env) => new VecFrameStack(new VecNormalize(env), 2)],
  ])("finishes its run as it would have, on %s", async (_, wrap) => {
    const env = wrap(new DummyVecEnv([() => new CameraEnv()]));
    const model = await loadModel(`${stem}.zip`, { env });
    await model.learn();
    expect(valueOf(model)).toBeCloseTo(values.finished, 3);
  });
});
