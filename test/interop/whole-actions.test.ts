import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { PPO2, exportBytes, loadModel } from "steady-rl";
import { loadAgent } from "steady-rl/runtime";
import { readCheckpoint, serializeCheckpoint } from "../../lib/storage/index.js";
import { openVecEnv } from "../support/vec-envs.js";
import { runOnnx } from "./export/run-onnx.js";

const module = new URL("./echo_env.py", import.meta.url);
const echo = (options) => openVecEnv({ module, options });
const received = async (env) => (await env.getAttr("last"))[0].join(" ");

beforeEach(() => void vi.stubEnv("PYTHONDONTWRITEBYTECODE", "1"));
afterEach(() => vi.unstubAllEnvs());

/** It sees only zeros, so its means are its biases, and its samples hardly differ from them. */
function modelWith(env, means: number[], normalize = false) {
  const options = { nSteps: 2, batchSize: 2, nEpochs: 1, policyKwargs: { logStdInit: -20 } };
  const model = new PPO2("MlpPolicy", env, {
    ...options,
    learningRate: 1e-9,
    threads: 1,
    normalize,
  });
  const bias = { shape: [3], data: Float32Array.from(means) };
  model.setParameters({ "action_net.bias": bias }, { exactMatch: false });
  return model;
}

test.each([
  [{ dtype: "int64" }, [0.9, -0.9, 4.8], [1, -1, 5]],
  [{ dtype: "int64", nested: true }, [0.9, -0.4, -4.8], [1, 0, -5]],
  [{ dtype: "uint64", low: 0 }, [0.9, -0.9, 4.8], [1, 0, 5]],
  [{ dtype: "int64", normalize: true }, [0.18, -0.18, 0.96], [1, -1, 5]],
  [{ dtype: "int8" }, [0.9, -0.9, 4.8], [1, -1, 5]],
  [{ dtype: "int64", low: -Infinity, high: Infinity }, [0.9, -1.6, 2 ** 40], [1, -2, 2 ** 40]],
  [{ dtype: "int32", high: 2 ** 31 - 1 }, [2 ** 23 + 1, -0.9, 3e9], [2 ** 23 + 1, -1, 2 ** 31 - 1]],
])("a Box of %j is rounded in training, predict and exports", async (given, means, whole) => {
  const { normalize, ...options } = given;
  const env = await echo(options);
  const trained = await modelWith(env, means, normalize).learn(2);
  expect(await received(env)).toBe(whole.join(" "));

  const model = await loadModel(await trained.serialize());
  const flat = (action) => [...(action.pair?.[0] ?? action)];
  expect(flat(model.predict([0], { deterministic: true }).action)).toEqual(whole);
  const web = await loadAgent(await exportBytes(model, { format: "web" }), { deterministic: true });
  expect(flat(web.act([0]))).toEqual(whole);

  const bytes = await exportBytes(model, { format: "onnx" });
  const onnx = runOnnx({ agent: { bytes, steps: [{ rows: 1, inputs: { observation: [0] } }] } })(
    "agent",
  );
  expect(Object.values(onnx.steps[0])).toEqual([whole]);
  expect(Object.values(onnx.outputs)[0][0]).toBe(`tensor(${options.dtype.replace("u", "")})`);
});

test("a model that took int64 actions for floats still trains there, and they are rounded", async () => {
  const env = await echo({ dtype: "int64" });
  const state = await readCheckpoint(await modelWith(env, [0.9, -0.9, 4.8]).serialize());
  delete state.actionSpace.whole;
  await (await loadModel(await serializeCheckpoint(state), { env })).learn(2);
  expect(await received(env)).toBe("1 -1 5");
});

test("the largest int64 does not wrap around", async () => {
  const env = await echo({ dtype: "int64", low: -Infinity, high: Infinity });
  await modelWith(env, [1e30, -1e30, 0]).learn(2);
  expect(await received(env)).toBe("9223372036854775807 -9223372036854775808 0");
});

test.each([
  [{ dtype: "float16", low: -Infinity, high: Infinity }, 1e6],
  [{ dtype: "bool", low: 0, high: 1 }, 2],
  [{ dtype: "uint64", low: 0 }, -1],
])("an action that %j cannot hold is refused", async (options, value) => {
  const env = await echo(options);
  await env.reset();
  await expect(env.step([[value, 0, 0]])).rejects.toThrow(`beyond what ${options.dtype} can hold`);
});
