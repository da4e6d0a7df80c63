// Times one decision in steady-rl/runtime, in model.agent(), in model.predict and in onnxruntime.
//   npm run build && STEADY_RL_PYTHON=/python/with/onnxruntime node benchmarks/deployment.js [name…]
// All run on one thread, and the figures are its processor time: the best of several stretches.
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { Batch, Box, Discrete, DummyVecEnv, PPO2, exportModel } from "steady-rl";
import { VecFrameStack, VecNormalize } from "steady-rl";
import { loadAgent } from "steady-rl/runtime";

const SECONDS = 0.05;
const STRETCHES = 5;
const BATCHES = [1, 16, 256];

const vector = (size) => new Box({ low: -1, high: 1, shape: [size] });
const frame = new Box({ low: 0, high: 255, shape: [84, 84, 1], dtype: "uint8" });

const NETWORKS = {
  "mlp-64": { space: vector(4) },
  "mlp-64-normalized": { space: vector(17), wrap: (env) => new VecNormalize(env) },
  "mlp-256": { space: vector(17), kwargs: { netArch: [256, 256] } },
  "mlp-1024": { space: vector(376), kwargs: { netArch: [1024, 1024, 1024] } },
  "lstm-256": { space: vector(17), policy: "MlpLstmPolicy", kwargs: { lstmHiddenSize: 256 } },
  "nature-cnn": { space: frame, policy: "CnnPolicy", wrap: (env) => new VecFrameStack(env, 4) },
};

function makeModel({ space, policy = "MlpPolicy", kwargs, wrap = (env) => env }) {
  const unused = () => {
    throw new Error("This env only has spaces.");
  };
  const env = {
    observationSpace: space,
    actionSpace: new Discrete(6),
    reset: unused,
    step: unused,
  };
  return new PPO2(policy, wrap(new DummyVecEnv([() => env])), {
    policyKwargs: kwargs,
    normalize: false,
    seed: 0,
  });
}

function microseconds(call) {
  const stretch = (count) => {
    const before = process.cpuUsage();
    for (let i = 0; i < count; i++) call();
    const { user, system } = process.cpuUsage(before);
    return user + system;
  };
  call();
  let count = 1;
  while (stretch(count) < SECONDS * 1e6) count *= 2;
  return Math.min(...Array.from({ length: STRETCHES }, () => stretch(count))) / count;
}

function sample(space, rows) {
  const values = Array.from({ length: rows }, () => space.sample());
  return rows === 1 ? values[0] : Batch.from(space, values);
}

function timeOnnx(file) {
  const python = process.env.STEADY_RL_ONNX_PYTHON ?? process.env.STEADY_RL_PYTHON;
  if (!python) return [];
  const script = fileURLToPath(new URL("onnx_act.py", import.meta.url));
  return JSON.parse(execFileSync(python, [script, file, SECONDS, STRETCHES, ...BATCHES]));
}

const folder = mkdtempSync(join(tmpdir(), "steady-rl-"));
const round = (value) => value && Number(value.toPrecision(3));
const [times, files] = [{}, {}];
for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(NETWORKS)) {
  const model = makeModel(NETWORKS[name]);
  const bytes = readFileSync(await exportModel(model, folder, { format: "web" }));
  const started = performance.now();
  const exported = await loadAgent(bytes, { deterministic: true });
  files[name] = {
    "load, ms": round(performance.now() - started),
    KB: round(bytes.length / 1000),
    "gzipped KB": round(gzipSync(bytes).length / 1000),
  };
  const onnx = timeOnnx(await exportModel(model, folder, { format: "onnx" }));

  BATCHES.forEach((rows, i) => {
    const [raw, stacked] = [NETWORKS[name].space, model.observationSpace].map((s) =>
      sample(s, rows),
    );
    const own = model.agent({ deterministic: true });
    const options = { deterministic: true, state: null };
    exported.reset();
    times[`${name} × ${rows}`] = {
      runtime: round(microseconds(() => exported.act(raw))),
      "model.agent": round(microseconds(() => own.act(raw))),
      predict: round(microseconds(() => model.predict(stacked, options))),
      onnxruntime: round(onnx[i]),
    };
  });
  model.dispose();
}
rmSync(folder, { recursive: true });

console.log("Microseconds for one call. predict is given frames that are already stacked.");
console.table(times);
console.table(files);
