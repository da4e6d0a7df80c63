import { afterEach, expect, test, vi } from "vitest";
import { ALGORITHMS } from "../../../lib/algorithms/index.js";
import { startEngine } from "../../../compiler/create-engine.js";
import * as device from "../../../compiler/engines/webgpu/device.js";
import * as probe from "../../../compiler/engines/webgpu/probe.js";
import { EngineError, PPO2, TrainingError, evaluatePolicy, makeVecEnv } from "steady-rl";
import { CLI } from "../../support/cli.js";
import { CueRecall } from "../../support/cue-recall.js";
import { CPU_ENGINES } from "../../support/engines.js";
import { BALANCING } from "../../support/experts.js";
import { expectNear } from "../../support/reference.js";
import { TINY } from "../../support/tasks.js";
import { fitFor } from "../../support/turns.js";
import { startNode } from "../../support/vec-envs.js";

const weights = (model) => Object.values(model.getParameters()).flatMap(({ data }) => [...data]);

afterEach(() => vi.restoreAllMocks());

// Shaders are slow on a CPU, so these tasks are short. Guessing scores 0.5.
test.each([
  ["MlpPolicy", { blanks: -1 }, { netArch: [16] }, 0.02, 512],
  ["MlpLstmPolicy", { blanks: 0 }, { netArch: [], lstmHiddenSize: 8 }, 0.02, 1536],
  ["CnnPolicy", { blanks: -1, pixels: 36 }, { featuresDim: 64 }, 5e-4, 512],
])(
  "PPO2 learns to name a cue with %s",
  async (policy, task, policyKwargs, learningRate, timesteps) => {
    const env = await makeVecEnv(() => new CueRecall(task), { nEnvs: 16, seed: 0 });
    const options = { nSteps: 4, batchSize: 32, nEpochs: 2, learningRate };
    const model = new PPO2(policy, env, { ...options, policyKwargs, seed: 0, engine: "webgpu" });
    await model.learn(timesteps);
    expect((await evaluatePolicy(model, env, { nEvalEpisodes: 64 })).meanReward).toBe(1);
  },
);

const EACH_ALGORITHM = [...new Set(Object.values(ALGORITHMS))]
  .filter(({ takesEnvSource }) => !takesEnvSource)
  .map((Algorithm) => [Algorithm.name, Algorithm]);

function tinyModel(Algorithm, engine) {
  const env = ["DDPG", "TD3", "SAC", "TQC", "CrossQ"].includes(Algorithm.name)
    ? "Pendulum-v1"
    : "CartPole-v1";
  const replay = "learningStarts" in Algorithm.optionSchema.properties && {
    learningStarts: 32,
    batchSize: 16,
  };
  const { seed, policyKwargs } = TINY;
  const own = { ARS: {}, AlphaZero: { trainFreq: 32, batchSize: 16, simulations: 4 } }[
    Algorithm.name
  ];
  const options = own ? { seed, policyKwargs, ...own } : { ...TINY, ...replay };
  const expert = Algorithm.name === "GAIL" && { expertDataset: BALANCING };
  return new Algorithm("MlpPolicy", fitFor(Algorithm, env), { ...options, ...expert, engine });
}

test.each(EACH_ALGORITHM)("%s reaches the weights that it does on wasm", async (_, Algorithm) => {
  const create = (engine) => tinyModel(Algorithm, engine);
  const [onGpu, onWasm] = [await create("webgpu").learn(64), await create("wasm").learn(64)];
  expect(weights(onGpu)).not.toEqual(weights(create("wasm")));
  expectNear(weights(onGpu), weights(onWasm), { absolute: 1e-4 });
});

test("IMPALA's first update, whose rollout timing cannot change, is the one on wasm", async () => {
  const updated = async (engine) => {
    const options = {
      engine,
      seed: 0,
      nWorkers: 1,
      nSteps: 4,
      policyKwargs: { lstmHiddenSize: 4, netArch: [4], optimizer: "sgd" },
      learningRate: 0.1,
    };
    const model = await new ALGORITHMS.impala("MlpLstmPolicy", "CartPole-v1", options).learn(1);
    model.dispose();
    return weights(model);
  };
  expectNear(await updated("webgpu"), await updated("wasm"), { absolute: 1e-5 });
});

test("an update of a few small minibatches is one submission", async () => {
  const { queue } = await device.openDevice(await device.findGpu());
  const submit = vi.spyOn(Object.getPrototypeOf(queue), "submit");
  const counts = [];
  const callback = {
    onRolloutEnd: () => void submit.mockClear(),
    onUpdate: () => void counts.push(submit.mock.calls.length),
  };
  await new PPO2("MlpPolicy", "CartPole-v1", {
    ...TINY,
    batchSize: 3,
    nEpochs: 2,
    engine: "webgpu",
  }).learn(24, { callback });
  // The other one fetches the value of the rollout's last observation.
  expect(counts).toEqual([2, 2, 2]);
});

test("a long update is cut into submissions of at most 1,024 dispatches", async () => {
  const gpu = await device.openDevice(await device.findGpu());
  const pass = Object.getPrototypeOf(gpu.createCommandEncoder().beginComputePass());
  const dispatch = vi.spyOn(pass, "dispatchWorkgroups");
  const queue = Object.getPrototypeOf(gpu.queue);
  const { submit } = queue;
  const counts = [];
  vi.spyOn(queue, "submit").mockImplementation(function (commands) {
    counts.push(dispatch.mock.calls.length);
    dispatch.mockClear();
    return submit.call(this, commands);
  });
  const options = { ...TINY, batchSize: 2, nEpochs: 20, engine: "webgpu" };
  await new PPO2("MlpPolicy", "CartPole-v1", options).learn(8);
  expect(Math.max(...counts)).toBe(1024);
});

test("a saved run goes on exactly on the GPU, and nearly so on the other engines", async () => {
  const model = await new PPO2("MlpPolicy", "CartPole-v1", { ...TINY, engine: "webgpu" }).learn(16);
  const saved = await model.serialize();
  const resumed = async (overrides) =>
    weights(await (await PPO2.load(saved, { env: "CartPole-v1", ...overrides })).learn(16));
  const expected = weights(await model.learn(16));
  expect(await resumed({})).toEqual(expected);
  for (const engine of ["wasm", "tfjs"])
    expectNear(await resumed({ engine }), expected, { absolute: 1e-4 });
});

test("an update that diverges leaves the weights as they were", async () => {
  const model = await new PPO2("MlpPolicy", "CartPole-v1", { ...TINY, engine: "webgpu" }).learn(8);
  const before = weights(model);
  model.setOptions({ learningRate: 1e38 });
  await expect(model.learn(8)).rejects.toThrow(TrainingError);
  expect(weights(model)).toEqual(before);
});

test("a lost device ends learn(), and leaves the model its weights", async () => {
  const opened = vi.spyOn(device, "openDevice");
  const model = await new PPO2("MlpPolicy", "CartPole-v1", { ...TINY, engine: "webgpu" }).learn(8);
  const before = weights(model);
  (await opened.mock.results[0].value).destroy();
  await expect(model.learn(8)).rejects.toThrow(EngineError);
  expect(weights(model)).toEqual(before);
  expect([0, 1]).toContain(model.predict([0, 0, 0, 0]).action);
});

test.each(EACH_ALGORITHM)(
  "%s is saved after its device is lost, and goes on",
  async (_, Algorithm) => {
    const opened = vi.spyOn(device, "openDevice");
    const model = await tinyModel(Algorithm, "webgpu").learn(48);
    (await opened.mock.results[0].value).destroy();
    await expect(model.learn(16)).rejects.toThrow(EngineError);
    const before = weights(model);
    expect(weights(await Algorithm.load(await model.serialize()))).toEqual(before);
    model.setOptions({ engine: "wasm" });
    expect(weights(await model.learn(16))).not.toEqual(before);
  },
);

test("a script prints nothing, and exits without dispose()", async () => {
  const script = `
    import { A2C } from "steady-rl";
    globalThis.model = await new A2C("MlpPolicy", "CartPole-v1", { engine: "webgpu" }).learn(10);`;
  expect(await startNode(["--input-type=module", "-e", script]).ended).toMatchObject({
    code: 0,
    stdout: "",
    stderr: "",
  });
});

test("doctor names the GPU", async () => {
  const { stdout } = await startNode([CLI, "doctor"]).ended;
  expect(stdout).toContain((await device.findGpu()).name);
});

test('"auto" takes a real GPU for large work, and never a software one', async () => {
  const choose = async () =>
    (await startEngine("auto", { workload: { perGradientStep: 1e10, perEnvStep: 1e10 } })).name;
  expect(await choose()).toBe((await device.findGpu()).isSoftware ? CPU_ENGINES[0] : "webgpu");
  vi.spyOn(probe, "hasRealGpu").mockResolvedValue(true);
  expect(await choose()).toBe("webgpu");
});

/** Trains a model that is large enough for "auto" to take a GPU. */
async function trainLarge(name, engine) {
  const pace = name === "ppo" ? { nSteps: 2, nEpochs: 1 } : { trainFreq: 1, learningStarts: 0 };
  const batchSize = name === "ppo" ? 144 : 1200;
  const options = { ...pace, seed: 0, batchSize, policyKwargs: { netArch: [500, 500] } };
  const env = await makeVecEnv("CartPole-v1", { nEnvs: 72 });
  return new ALGORITHMS[name]("MlpPolicy", env, { ...options, engine }).learn(1);
}

test.each(["ppo", "dqn"])('"auto" trains a %s too large for the GPU on the CPU', async (name) => {
  const { openDevice } = device;
  vi.spyOn(probe, "hasRealGpu").mockResolvedValue(true);
  const opened = vi.spyOn(device, "openDevice").mockImplementation(async (gpu) => {
    const limits = { maxBufferSize: 2 ** 21, maxStorageBufferBindingSize: 2 ** 21 };
    return Object.defineProperty(await openDevice(gpu), "limits", {
      value: { ...limits, maxStorageBuffersPerShaderStage: 8 },
    });
  });
  // Its parameters fit in a buffer, but the working memory of an update does not.
  const train = (engine) => trainLarge(name, engine);
  const model = await train("auto");
  expect(opened).toHaveBeenCalledOnce();
  expect(weights(model)).toEqual(weights(await train(CPU_ENGINES[0])));
  await expect(train("webgpu")).rejects.toThrow(/hold at most 2 MiB/);
});

test.each(["ppo", "dqn"])(
  '"auto" trains a %s on the CPU if the GPU has no memory for it',
  async (name) => {
    const { openDevice } = device;
    vi.spyOn(probe, "hasRealGpu").mockResolvedValue(true);
    const opened = vi.spyOn(device, "openDevice").mockImplementation(async (gpu) => {
      const real = await openDevice(gpu);
      const create = real.createBuffer.bind(real);
      const STORAGE = 128;
      // The device refuses an impossible size as it would a large one: later, and without throwing.
      const createBuffer = ({ size, usage }) =>
        create({ size: usage & STORAGE && size > 2 ** 20 ? 2 ** 45 : size, usage });
      return Object.defineProperty(real, "createBuffer", { value: createBuffer });
    });
    const train = (engine) => trainLarge(name, engine);
    const model = await train("auto");
    expect(opened).toHaveBeenCalledOnce();
    expect(weights(model)).toEqual(weights(await train(CPU_ENGINES[0])));
    await expect(train("webgpu")).rejects.toThrow(EngineError);
  },
);

test.each(EACH_ALGORITHM)("%s has all its buffers before it starts", async (_, Algorithm) => {
  const gpu = await device.openDevice(await device.findGpu());
  const create = vi.spyOn(Object.getPrototypeOf(gpu), "createBuffer");
  const callback = { onTrainingStart: () => void create.mockClear() };
  await tinyModel(Algorithm, "webgpu").learn(48, { callback });
  expect(create).not.toHaveBeenCalled();
});
