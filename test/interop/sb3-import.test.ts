import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, beforeAll, expect, test } from "vitest";
import { CheckpointError, importSb3, linear, loadModel, spaceFromJson } from "steady-rl";
import { readCheckpoint } from "../../lib/storage/index.js";
import { expectNear } from "../support/reference.js";

const SCRIPT = fileURLToPath(new URL("sb3_models.py", import.meta.url));
const folder = mkdtempSync(join(tmpdir(), "steady-rl-"));

beforeAll(() => {
  const python = process.env.STEADY_RL_PYTHON;
  if (!python) throw new Error("Set STEADY_RL_PYTHON: see test/interop/environment.yml.");
  execFileSync(python, [SCRIPT, folder]);
}, 600_000);
afterAll(() => rmSync(folder, { recursive: true }));

async function imported(name: string, options = {}) {
  const pickle = join(folder, `${name}.pkl`);
  const warnings: string[] = [];
  const model = await importSb3(join(folder, name), {
    vecNormalize: existsSync(pickle) && pickle,
    frameStack: /-(stacked-cnn|stacks)$/.test(name) ? 3 : undefined,
    onWarning: (warning) => warnings.push(warning),
    threads: 1,
    ...options,
  });
  return { model, warnings };
}

/** Each case, and options that it must come with. */
const CASES = {
  ...Object.fromEntries(
    ["PPO", "A2C", "DQN", "SAC", "TD3", "DDPG"].flatMap((algorithm) =>
      ["mlp", "cnn", "multi", "linear"].map((kind) => [`${algorithm}-${kind}`, { seed: 0 }]),
    ),
  ),
  "A2C-mlp": { policyKwargs: { optimizer: "rmsprop", optimizerKwargs: { eps: 1e-5 } } },
  "DQN-mlp": { doubleQ: false, trainFreq: 4, bufferSize: 99, policyKwargs: { dueling: false } },
  "SAC-mlp": { entCoef: "auto", targetEntropy: -2 },
  "PPO-options": {
    learningRate: linear(1e-3, 0),
    clipRange: linear(0.3, 0.1),
    clipRangeVf: 0.7,
    gamma: 0.5,
    targetKl: 9,
    policyKwargs: { activation: "gelu", optimizer: "adamw", optimizerKwargs: { eps: 1e-8 } },
  },
  "PPO-sde": { useSde: true },
  "PPO-squashed": { sdeSampleFreq: 4, policyKwargs: { squashOutput: true, useExpln: true } },
  "PPO-unshared": { policyKwargs: { shareFeaturesExtractor: false, optimizer: "amsgrad" } },
  "PPO-scaled-image": { policyKwargs: { normalizeImages: false } },
  "PPO-stacked-cnn": {},
  "PPO-normalized": {},
  "PPO-normalized-frames": {},
  "PPO-normalized-stacks": {},
  "PPO-normalized-key": {},
  "PPO-old-schedule": { learningRate: linear(0.1, 0.01) },
  "A2C-adam": { useRmsProp: false, policyKwargs: { optimizer: null } },
  "A2C-tf": { policyKwargs: { optimizer: "rmspropTf", optimizerKwargs: { momentum: 0.5 } } },
  "SAC-sde": { useSde: true, entCoef: 0.1 },
  "SAC-normalized": {},
  "SAC-her": {
    replayBufferClass: "HerReplayBuffer",
    replayBufferKwargs: { nSampledGoal: 2, goalSelectionStrategy: "final" },
  },
  "TD3-options": {
    trainFreq: [1, "episode"],
    nSteps: 2,
    actionNoise: { type: "ornsteinUhlenbeck", sigma: [0.25, 0.5], theta: 0.3, dt: 0.01 },
    policyKwargs: { nCritics: 3 },
  },
};

const CONTRIB_CASES = {
  ...Object.fromEntries(
    ["QRDQN", "TQC", "TRPO", "CrossQ", "ARS"].flatMap((algorithm) =>
      ["mlp", "flattened"].map((kind) => [`${algorithm}-${kind}`, { seed: 0 }]),
    ),
  ),
  "QRDQN-multi": { doubleQ: false, policyKwargs: { optimizerKwargs: { eps: 0.01 / 4 } } },
  "QRDQN-cnn": { policyKwargs: { nQuantiles: 3 } },
  "TQC-multi": {},
  "TQC-options": { topQuantilesToDropPerNet: 1, policyKwargs: { nQuantiles: 4, nCritics: 3 } },
  "TRPO-multi": {},
  "TRPO-options": { cgDamping: 0.5, targetKl: 0.25 },
  "CrossQ-options": {
    policyDelay: 1,
    policyKwargs: { renormWarmupSteps: 2, optimizerKwargs: { betas: [0.9, 0.999] } },
  },
  "CrossQ-plain": { policyKwargs: { batchNorm: false, optimizerKwargs: { betas: [0.5, 0.999] } } },
  "CrossQ-linear": {},
  "ARS-linear": { deltaStd: 0.25, nDelta: 2, nTop: 1 },
  "ARS-choices": { policyKwargs: { withBias: false } },
};

/** conda-forge has no sb3-contrib. Install it with pip, or name its folder in PYTHONPATH. */
const hasContrib =
  spawnSync(process.env.STEADY_RL_PYTHON ?? "python", ["-c", "import sb3_contrib"]).status === 0;

function expectSb3sResults(model, name: string) {
  const agent = model.agent({ deterministic: true });
  const tolerance = { absolute: 1e-4, relative: 0 };
  const list = (value) => (typeof value === "number" ? [value] : value);
  for (const step of JSON.parse(readFileSync(join(folder, `${name}.json`), "utf8"))) {
    const { observation, action, ...readings } = step;
    expectNear(list(agent.act(observation)), action, { ...tolerance, what: "action" });
    // inspect() takes whole stacks.
    if (/stack|frames/.test(name)) continue;
    const seen = model.inspect(observation);
    for (const [what, values] of Object.entries(readings)) {
      expectNear(list(seen[what]), values as number[], { ...tolerance, what });
    }
  }
}

/** The script made each target half its network, and each moment a quarter or the square. */
function expectMarks({ algorithm, parameters, training }) {
  const unstepped = algorithm === "TRPO" ? /^(?!.*value)/ : /\.(ra_mean|ra_var|steps)$/;
  const flat = (pattern: RegExp) =>
    Object.keys(parameters)
      .filter((name) => pattern.test(name))
      .flatMap((name) => [...parameters[name].data].map((x) => (unstepped.test(name) ? 0 : x)));
  const exact = { absolute: 1e-9, relative: 1e-6 };
  for (const name of Object.keys(parameters).filter((name) => name.includes("_target"))) {
    const halves = parameters[name.replace("_target", "")].data.map((x) => x / 2);
    expectNear(parameters[name].data, halves, { ...exact, what: name });
  }
  if (algorithm === "ARS") return;
  const { descent, descents = { policy: descent } } = training.trainer.learner;
  const owned = { policy: /./, q: /^(q|quantile)_net\./, actor: /^actor\./, critic: /^critic\./ };
  for (const part of Object.keys(owned).filter((part) => part in descents)) {
    const weights = flat(owned[part]);
    const { square, mean, velocity = mean } = descents[part].state;
    expectNear(
      square,
      weights.map((x) => x * x),
      { ...exact, what: `${part}'s squares` },
    );
    if (velocity)
      expectNear(
        velocity,
        weights.map((x) => x / 4),
        { ...exact, what: part },
      );
  }
}

function envFor({ preprocessing, actionSpace }) {
  const observationSpace = spaceFromJson(preprocessing.space);
  let steps = 0;
  return {
    observationSpace,
    actionSpace: spaceFromJson(actionSpace),
    reset: () => ({ observation: observationSpace.sample() }),
    step: () => {
      const truncated = ++steps % 7 === 0;
      return {
        observation: observationSpace.sample(),
        reward: steps % 5,
        terminated: false,
        truncated,
      };
    },
    computeReward: () => 0,
  };
}

test.each(Object.entries(CASES))("%s acts as in SB3, and trains on", expectImported);
test.runIf(hasContrib).each(Object.entries(CONTRIB_CASES))(
  "%s acts as in sb3-contrib, and trains on",
  expectImported,
);

async function expectImported(name: string, options: object) {
  const { model: first, warnings } = await imported(name);
  expect(warnings).toEqual([]);
  expect(first.algorithm).toMatch(name.split("-")[0]);
  expect(first.options).toMatchObject(options);

  const bytes = await first.serialize();
  const saved = (await readCheckpoint(bytes)) as never;
  expectMarks(saved);
  const model = await loadModel(bytes, { env: envFor(saved) });
  expectSb3sResults(model, name);

  const steps = model.numTimesteps;
  expect(steps).toBeGreaterThanOrEqual(24);
  await model.learn(24);
  expect(model.numTimesteps).toBeGreaterThanOrEqual(steps + 24);
  const [last] = Object.keys(first.getParameters()).filter((name) =>
    /(bias|^action_net.0.weight)$/.test(name),
  );
  expect(model.getParameters()[last].data).not.toEqual(first.getParameters()[last].data);
  model.dispose();
}

test("an extractor that SAC's actor and critics shared is copied, with a warning", async () => {
  const { model, warnings } = await imported("SAC-shared");
  expectSb3sResults(model, "SAC-shared");
  expect(warnings.join()).toMatch(/share layers.*critic\.optimizer\.pth is left out/);
});

test("a schedule that is code is asked for by name before training", async () => {
  const { model, warnings } = await imported("PPO-own-schedule");
  expectSb3sResults(model, "PPO-own-schedule");
  expect(warnings).toEqual([expect.stringMatching(/^learningRate is left out/)]);
  await expect(model.learn(8)).rejects.toThrow(/learningRate/);
  expect((await imported("PPO-own-schedule", { learningRate: 1e-3 })).warnings).toEqual([]);
});

test.each([
  ["refused-policy", {}, /policy is the Python class OwnPolicy/],
  ["refused-activation", {}, /activation_fn is the Python class torch\.nn\..*Mish/],
  ["refused-extractor", {}, /features_extractor_class is the Python class OwnExtractor/],
  ["PPO-normalized", { vecNormalize: undefined }, /trained under a VecNormalize/],
  ["SAC-normalized", { vecNormalize: undefined }, /trained under a VecNormalize/],
  ["SAC-mlp", { vecNormalize: undefined }, /does not show whether.*--no-vec-normalize/],
  ["PPO-mlp", { vecNormalize: join(folder, "SAC-normalized.pkl") }, /but the model observes/],
  ["PPO-normalized-frames", { frameStack: 2 }, /stack of 3 frames, not of 2/],
  ["PPO-mlp", { frameStack: 2 }, /no stack of 2 frames/],
])("%s with %j is refused", async (name, options, message) => {
  await expect(imported(name, options)).rejects.toThrow(CheckpointError);
  await expect(imported(name, options)).rejects.toThrow(message);
});

test.each(["PPO-mlp", "DQN-cnn"])("%s shows that it had no VecNormalize", async (name) => {
  expect((await imported(name, { vecNormalize: undefined })).warnings).toEqual([]);
});

test.each(["DQN", "SAC"])(
  "%s on a real task is refused only if it had a VecNormalize",
  async (name) => {
    for (const seed of [0, 1, 2]) {
      await importSb3(join(folder, `${name}-raw-${seed}`));
      await expect(importSb3(join(folder, `${name}-scaled-${seed}`))).rejects.toThrow(
        "VecNormalize",
      );
    }
  },
);
