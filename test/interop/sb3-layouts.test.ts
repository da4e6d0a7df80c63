import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { exportBytes, importSb3, loadModel } from "steady-rl";
import { loadAgent } from "steady-rl/runtime";
import { expectNear } from "../support/reference.js";
import { runCommand } from "../support/run-command.js";
import { openVecEnv } from "../support/vec-envs.js";
import { runOnnx } from "./export/run-onnx.js";

const folder = mkdtempSync(join(tmpdir(), "steady-rl-"));
const module = join(import.meta.dirname, "picture_env.py");
const FIRST = [3, 36, 44];
const LAST = [44, 36, 3];
const of =
  (policy: string) =>
  (shapes, more = {}, floats?: string[]) => ({
    policy,
    env: { shapes, floats },
    ...more,
  });
const [mlp, cnn, multi] = ["MlpPolicy", "CnnPolicy", "MultiInputPolicy"].map(of);
const wrapped = (...wrappers: string[]) => ({ wrappers });
const UNSCALED = { kwargs: { normalize_images: false } };
const ANY_IMAGE = { kwargs: { features_extractor_kwargs: { normalized_image: true } } };

const CASES = {
  cube: mlp([3, 3, 3]),
  "first mlp": mlp([4, 6, 10]),
  "last mlp": mlp([6, 10, 4]),
  "shortest in the middle": mlp([5, 3, 7]),
  "stacked cube": mlp([3, 3, 3], wrapped("stack")),
  "first cnn": cnn(FIRST),
  "last cnn": cnn(LAST),
  "grey first": cnn([1, 36, 44]),
  "grey last": cnn([36, 44, 1]),
  "stacked first": cnn([1, 36, 44], wrapped("stack")),
  "stacked last": cnn([36, 44, 1], wrapped("stack")),
  "off-policy first": cnn(FIRST, { algorithm: "SAC" }),
  "off-policy last": cnn(LAST, { algorithm: "TD3" }),
  "dict first": multi({ m: FIRST, z: [2] }, wrapped("normalize z", "stack")),
  "dict last": multi({ m: LAST, z: [2] }, wrapped("stack", "normalize z")),
  "dict of both": multi({ a: FIRST, b: LAST }, UNSCALED, ["a"]),
  "normalized dict": multi({ m: [3, 4, 5], z: [2] }, wrapped("normalize")),
  "normalized mlp": mlp([3, 4, 5], wrapped("stack", "normalize")),
  "normalized frames": mlp([3, 4, 5], wrapped("normalize", "stack")),
  "normalized first": cnn(FIRST, { ...UNSCALED, ...wrapped("normalize") }),
  "normalized last": cnn(LAST, { ...UNSCALED, ...wrapped("transpose", "normalize") }),
  normalized_image: cnn(FIRST, ANY_IMAGE, [""]),
  "normalized_image of bytes": cnn(LAST, ANY_IMAGE),
  "stacked normalized_image": multi({ m: FIRST }, { ...ANY_IMAGE, ...wrapped("stack first") }, [
    "m",
  ]),
  compiled: mlp([4], { compiles: "policy" }),
  "compiled part": mlp([4], { compiles: "part" }),
  "compiled SAC": mlp([4], { algorithm: "SAC", compiles: "policy" }),
};
const MIXED = multi({ a: FIRST, b: FIRST }, ANY_IMAGE, ["a"]);

beforeAll(() => {
  const python = process.env.STEADY_RL_PYTHON;
  if (!python) throw new Error("Set STEADY_RL_PYTHON: see test/interop/environment.yml.");
  vi.stubEnv("PYTHONDONTWRITEBYTECODE", "1");
  const cases = JSON.stringify({ ...CASES, mixed: MIXED });
  execFileSync(python, [join(import.meta.dirname, "sb3_layouts.py"), folder, cases]);
}, 600_000);
afterAll(() => rmSync(folder, { recursive: true }));

const ownEnv = (name: string) => openVecEnv({ module, options: CASES[name].env });

async function imported(name: string, options = {}) {
  const pickle = join(folder, `${name}.pkl`);
  const warnings: string[] = [];
  const model = await importSb3(join(folder, name), {
    vecNormalize: existsSync(pickle) && pickle,
    frameStack: CASES[name]?.wrappers?.join().includes("stack") ? 2 : undefined,
    onWarning: (warning) => warnings.push(warning),
    threads: 1,
    ...options,
  });
  return { model, warnings };
}

/** Plays on from the end of one episode into the next. */
async function expectSb3sActions(agent, env, name: string, single = false) {
  let observations = await env.reset({ seed: 1 });
  for (const expected of JSON.parse(readFileSync(join(folder, `${name}.json`), "utf8"))) {
    if (single && observations.episodeStarts[0]) agent.reset();
    const action = single ? agent.act(observations.at(0)) : agent.act(observations).at(0);
    expectNear(action, expected, { absolute: 1e-4, relative: 1e-4, what: "action" });
    ({ observations } = await env.step([action]));
  }
}

test.each(Object.keys(CASES))("%s acts as in SB3 in its own env, and trains on", async (name) => {
  const env = await ownEnv(name);
  const { model, warnings } = await imported(name);
  expect(warnings).toEqual([]);
  await expectSb3sActions(model.agent({ deterministic: true }), env, name);
  const web = await loadAgent(await exportBytes(model, { format: "web" }), { deterministic: true });
  await expectSb3sActions(web, env, name, true);

  const given = (await imported(name, { env })).model;
  await expectSb3sActions(given.agent({ deterministic: true }), env, name);

  const loaded = await loadModel(await model.serialize(), { env });
  await loaded.learn(8);
  expect(loaded.getParameters()).not.toEqual(model.getParameters());
  const again = await loadModel(await loaded.serialize());
  const [observations, options] = [await env.reset(), { deterministic: true }];
  expect(again.agent(options).act(observations).data).toEqual(
    loaded.agent(options).act(observations).data,
  );
  for (const one of [model, given, loaded, again]) one.dispose();
});

test("ONNX takes channel-first frames as the env gives them", async () => {
  const name = "stacked first";
  const env = await ownEnv(name);
  const frames = [await env.reset({ seed: 1 }), (await env.step([[0, 0]])).observations];
  const steps = frames.map(({ data, episodeStarts }) => ({
    rows: 1,
    starts: episodeStarts,
    inputs: { observation: [...data] },
  }));
  const bytes = await exportBytes((await imported(name)).model, { format: "onnx" });
  const result = runOnnx({ agent: { bytes, steps } })("agent");
  expect(result.inputs.observation).toEqual(["tensor(uint8)", "batch", 1, 36, 44]);
  const expected = JSON.parse(readFileSync(join(folder, `${name}.json`), "utf8"));
  expectNear(result.steps[1].action, expected[1], { absolute: 1e-4, relative: 1e-4 });
});

test("the command trains on from a model that stacks channel-first frames", async () => {
  const [model, out] = ["start.zip", "run"].map((name) => join(folder, name));
  await (await imported("stacked first")).model.save(model);
  const env = `--env ${module} --env-options {"shapes":[1,36,44]}`;
  await runCommand(`train --from ${model} ${env} --n-envs 1 --timesteps 8 --quiet --out ${out}`);
  await runCommand(`train --resume --timesteps 16 --quiet --out ${out}`);
  expect((await loadModel(join(out, "model"))).numTimesteps).toBe(24);
});

test("where the file does not show the layout, the env or an option does", async () => {
  const shapeOf = async (options) =>
    (await imported("resaved", options)).model.observationSpace.shape;
  await expect(imported("resaved")).rejects.toThrow(
    /\[44, 36, 3\] or \[3, 44, 36\].*channelsOrder/,
  );
  expect(await shapeOf({ channelsOrder: "last" })).toEqual([44, 36, 3]);
  expect(await shapeOf({ channelsOrder: "first" })).toEqual([3, 44, 36]);
  const env = await openVecEnv({ module, options: { shapes: [3, 44, 36] } });
  expect(await shapeOf({ env })).toEqual([3, 44, 36]);
});

test("images of which SB3 scales only some are refused for that reason", async () => {
  await expect(imported("mixed")).rejects.toThrow(/divide "b" by 255 and take "a" as it is/);
});

test("an imported model rounds the actions of an int64 Box", async () => {
  const env = await openVecEnv({
    module: join(import.meta.dirname, "echo_env.py"),
    options: { dtype: "int64" },
  });
  const { model } = await imported("int64", { env });
  expect([...model.predict([0], { deterministic: true }).action]).toEqual([1, -1, 5]);
});
