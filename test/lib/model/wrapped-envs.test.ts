import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { A2C, Batch, IMPALA, SAC, UsageError, evaluatePolicy, exportBytes } from "steady-rl";
import { loadModel, recordExpert } from "steady-rl";
import * as runtime from "steady-rl/runtime";
import { Box, ClipAction, DummyVecEnv, FrameSkip, LastActionReward } from "steady-rl/vec-env";
import { RescaleAction, VecNormalize, VecObservationWrapper } from "steady-rl/vec-env";
import { readCheckpoint, serializeCheckpoint } from "../../../lib/storage/index.js";
import { runCommand } from "../../support/run-command.js";
import { temporaryFolder } from "../../support/temporary-folder.js";
import Thruster, { Halved, Negated, rescaled } from "../../support/thruster.js";
import { openVecEnv } from "../../support/vec-envs.js";

const module = join(import.meta.dirname, "../../support/thruster.js");
const DETERMINISTIC = { deterministic: true };
/** 0.5 of ±1 is 500 of ±1000, and −0.5 is 15 of 10 to 30. An episode pays 3 × 515. */
const [POLICYS, BARE, RETURN] = [[0.5, -0.5], [500, 15], 1545];

/** It sees only zeros, so its actions are its biases. */
function modelOn(env, Class = A2C, options = {}) {
  const model = new Class("MlpPolicy", env, {
    threads: 1,
    normalize: false,
    policyKwargs: { netArch: [] },
    ...options,
  });
  const bias = { shape: [2], data: Float32Array.from(POLICYS) };
  model.setParameters({ "action_net.bias": bias }, { exactMatch: false });
  return model;
}

const actionOf = (model, options = {}) => [
  ...model.agent({ ...DETERMINISTIC, ...options }).act([0]),
];
const reloaded = async (model, options?) => loadModel(await model.serialize(), options);
const exported = async (model, options = {}) =>
  runtime.loadModel(await exportBytes(model, { format: "web", ...options }));

describe("an agent that trained under RescaleAction", () => {
  test.each(["dummy", "subproc", "thread"])("gives the bare env's units: %s", async (vecEnv) => {
    const envs = await openVecEnv({ module }, { vecEnv, wrappers: ["RescaleAction"] });
    const model = modelOn(new VecNormalize(envs));
    expect(actionOf(model)).toEqual(BARE);
    expect(actionOf(await reloaded(model))).toEqual(BARE);
    expect(actionOf(model, { wrapped: true })).toEqual(POLICYS);
    expect([...model.predict([0], DETERMINISTIC).action]).toEqual(POLICYS);
  });

  test("does so where actors make the envs", async () => {
    const model = modelOn({ source: { module }, wrappers: ["RescaleAction"] }, IMPALA);
    expect(actionOf(await reloaded(model))).toEqual(BARE);
  });

  test("does so through several wrappers, and within the bounds when it samples", () => {
    const inner = new RescaleAction(new ClipAction(new Thruster()), { low: 0, high: 7 });
    const model = modelOn(new RescaleAction(new FrameSkip(inner)));
    expect(actionOf(model)).toEqual(BARE);
    const actions = model.agent({ seed: 0 }).act(new Batch(model.observationSpace, 50));
    expect([...actions].every((action) => new Thruster().actionSpace.contains(action))).toBe(true);
    expect(Math.max(...actions.data)).toBe(1000);
  });

  test("is exported with those units", async () => {
    const model = await reloaded(modelOn(rescaled()));
    const web = await exported(model);
    expect(actionOf(web)).toEqual(BARE);
    expect([...web.predict([0], DETERMINISTIC).action]).toEqual(BARE);
    expect(web.actionSpace.equals(new Thruster().actionSpace)).toBe(true);
    const [sample, own] = [web, model].map((one) => one.agent({ seed: 3 }).act([0]));
    expect([...sample]).toEqual([...own].map((x) => expect.closeTo(x, 3)));
    expect(actionOf(await exported(model, { wrapped: true }))).toEqual(POLICYS);
  });

  test("scores the same in the wrapped env and in the bare one", async () => {
    const model = await reloaded(modelOn(rescaled()));
    for (const env of [rescaled(), new Thruster()]) {
      expect((await evaluatePolicy(model, env, { nEvalEpisodes: 1 })).meanReward).toBe(RETURN);
    }
    const { steps } = await recordExpert(model, rescaled(), { nEpisodes: 1 });
    expect([...steps.actions.at(0)]).toEqual(POLICYS);
  });

  test("is not rescaled twice if it is given the wrapped env all the same", async () => {
    const agent = modelOn(rescaled()).agent(DETERMINISTIC);
    const envs = [rescaled(), new ClipAction(rescaled()), new FrameSkip(rescaled(), { skip: 2 })];
    const rewards = envs.map((env) => env.step(agent.act(env.reset().observation)).reward);
    expect(rewards).toEqual([515, 515, 1030]);
    for (const make of [rescaled, () => new Thruster()]) {
      const envs = new DummyVecEnv([make]);
      const actions = agent.act(await envs.reset());
      expect((await envs.step(actions)).rewards[0]).toBe(515);
      expect((await envs.step([...actions])).rewards[0]).toBe(515);
    }
  });

  test("is not rescaled twice as a copy, or on its way into a dataset or a replay buffer", async () => {
    const agent = modelOn(rescaled()).agent(DETERMINISTIC);
    for (const env of [rescaled(), new Thruster()]) {
      const { observation } = env.reset();
      expect(env.step(Array.from(agent.act(observation))).reward).toBe(515);
      expect(env.step(agent.act(observation).slice()).reward).toBe(515);
      const envs = new DummyVecEnv([() => env]);
      const rows = Array.from(agent.act(await envs.reset()), (row) => [...row]);
      expect((await envs.step(rows)).rewards[0]).toBe(515);
    }
    const env = rescaled();
    agent.act(env.reset().observation);
    expect(env.step(POLICYS).reward).toBe(515);

    const { actions } = await recordExpert((seen) => agent.act(seen), env, { nEpisodes: 1 });
    expect([...actions.at(0)]).toEqual(POLICYS);
    const { replayBuffer } = new SAC("MlpPolicy", env, { policyKwargs: { netArch: [] } });
    const step = { observation: [0], reward: 0, nextObservation: [0], terminated: true };
    replayBuffer.add({ ...step, action: agent.act([0]) });
    expect([...replayBuffer.at(0).action]).toEqual(POLICYS);
  });

  test("follows the env that the model moves to", async () => {
    const env = new RescaleAction(new Thruster({ power: 10 }));
    expect(actionOf(await reloaded(modelOn(rescaled()), { env }))).toEqual([5, 15]);
  });

  test("is evaluated by the command, with or without the wrapper", async () => {
    const folder = temporaryFolder();
    const file = await modelOn(rescaled()).save(join(folder, "model"));
    for (const wrappers of ["[]", "RescaleAction"]) {
      const { stdout } = await runCommand(
        `eval ${file} --env ${module} --wrappers ${wrappers} --json`,
      );
      expect(JSON.parse(stdout).meanReward).toBe(RETURN);
    }
  });

  test("is not exported from a run whose model is too old to know the bounds", async () => {
    const run = join(temporaryFolder(), "run");
    const flags = `--env ${module} --wrappers RescaleAction --algo a2c --n-envs 1 --threads 1`;
    await runCommand(`train ${flags} --timesteps 5 --quiet --out ${run}`);
    const command = `export ${run} --format web --out ${run}`;
    expect((await runCommand(command)).stderr).toBe("");

    const { wrapping, ...older } = await readCheckpoint(join(run, "model.zip"));
    expect(wrapping).toHaveLength(1);
    writeFileSync(join(run, "model.zip"), await serializeCheckpoint(older));
    await expect(runCommand(command)).rejects.toThrow(/RescaleAction.*--wrapped/);
    expect((await runCommand(`${command} --wrapped`)).stdout).toMatch(/^Wrote/);
  });
});

class Doubled extends VecObservationWrapper {
  observation([x]) {
    return [2 * x];
  }
}

const UNIT = new Box({ low: -1, high: 1, shape: [2] });
const plainWrapper = (env) => ({
  observationSpace: env.observationSpace,
  actionSpace: UNIT,
  reset: () => env.reset(),
  step: ([force]) => env.step([1000 * force, 10]),
});
const withPower = (index) => new RescaleAction(new Thruster({ power: 1 + index }));

test.each([
  ["Halved", () => new Halved(rescaled())],
  ["Negated", () => new Negated(rescaled())],
  ["Doubled", () => new VecNormalize(new Doubled(new DummyVecEnv([rescaled])))],
  ["LastActionReward", () => new LastActionReward(rescaled())],
  ["a wrapper of your own", () => openVecEnv({ module }, { wrappers: [plainWrapper] })],
  ["a RescaleAction that differs", () => new DummyVecEnv([withPower, withPower])],
])("a model that cannot repeat %s plays only where that is applied", async (name, make) => {
  const model = await reloaded(modelOn(await make()));
  expect(() => model.agent()).toThrow(UsageError);
  expect(() => model.agent()).toThrow(new RegExp(`under ${name}.*wrapped: true`));
  for (const format of ["web", "onnx"]) {
    await expect(exportBytes(model, { format })).rejects.toThrow(name);
  }

  const zeros = new Float32Array(model.observationSpace.size);
  const web = await exported(model, { wrapped: true });
  for (const agent of [
    model.agent({ ...DETERMINISTIC, wrapped: true }),
    web.agent(DETERMINISTIC),
  ]) {
    expect([...agent.act(zeros)]).toEqual(POLICYS);
  }
  expect((await evaluatePolicy(model, await make(), { nEvalEpisodes: 2 })).episodeLengths).toEqual([
    3, 3,
  ]);
});

test("a wrapper that resizes observations needs no word, since the bare env's are refused", () => {
  const agent = modelOn(new LastActionReward(new Thruster())).agent(DETERMINISTIC);
  expect([...agent.act([0, 0, 0, 0])]).toEqual([0.5, 10]);
  expect(() => agent.act([0])).toThrow(/length 4/);
});

test("the command refuses an env that lacks a wrapper of the user's own", async () => {
  const file = await modelOn(new Negated(new Thruster())).save(join(temporaryFolder(), "model"));
  await expect(runCommand(`eval ${file} --env ${module}`)).rejects.toThrow(/Negated.*lacks/);
});
