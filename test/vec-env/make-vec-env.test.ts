import { expect, test } from "vitest";
import {
  Box,
  CartPole,
  Discrete,
  DummyVecEnv,
  OptionError,
  SubprocVecEnv,
  ThreadVecEnv,
  TimeLimit,
  makeVecEnv,
  toVecEnv,
} from "steady-rl/vec-env";
import { PROBES, probe, rejection } from "../support/vec-envs.js";

/** An env whose steps give these results in turn. */
function scripted(...results) {
  return {
    observationSpace: new Box({ low: 0, high: 9, shape: [1] }),
    actionSpace: new Discrete(2),
    reset: () => ({ observation: [0] }),
    step: () => ({
      observation: [1],
      reward: 1,
      terminated: false,
      truncated: false,
      ...results.shift(),
    }),
  };
}

async function infosOf(env, steps) {
  const vecEnv = toVecEnv(env);
  await vecEnv.reset();
  const infos = [];
  for (let t = 0; t < steps; t++) infos.push((await vecEnv.step([0])).infos[0]);
  return infos;
}

test.each([
  [{ n_envs: 2 }, /Use "nEnvs"/],
  [{ nEnvs: 0 }, /given 0 as nEnvs/],
  [{ nEnvs: 1e9 }, /100,000/],
  [{ seed: -1 }, /given -1 as seed/],
  [{ vecEnv: "process" }, /"dummy", "subproc", or "thread"/],
  [{ autoReset: "no" }, /autoReset/],
  [{ restart: true }, /needs workers/],
  [{ vecEnv: "thread", nWorkers: 0 }, /given 0 as nWorkers/],
  [{ vecEnv: "thread", stepTimeout: 0 }, /milliseconds/],
  [{ vecEnv: "thread", envOptions: { gravty: 1 } }, /gravity/],
  [{ vecEnv: "thread", wrappers: [(env) => env] }, /module: ".\/my-wrapper.js"/],
  [{ monitorKwargs: {} }, /monitorDir/],
])("makeVecEnv refuses %j", async (options, message) => {
  const error = await rejection(makeVecEnv("CartPole-v1", options));
  expect(error).toBeInstanceOf(OptionError);
  expect(error.message).toMatch(message);
});

test.each([
  ["an unknown id", "Cartpole-v1", /Did you mean "CartPole-v1"/],
  ["an env", new CartPole(), /not an env source/],
  ["a class", CartPole, /The class CartPole/],
  ["a missing file", { module: "./absent.js" }, /There is no module/],
  ["a module that is no file", { module: "node:fs" }, /a path or a file URL/],
  ["a mistyped key", { module: PROBES, exports: "Echo" }, /Did you mean "export"/],
  ["a function among the options", probe({ log() {} }), /plain data/],
  ["a function that forgets to return", () => {}, /Env 0 .*undefined is not an env/],
])("%s is refused as a source", async (_, source, message) => {
  await expect(makeVecEnv(source)).rejects.toThrow(message);
});

test("a function gets each env's index, and may be async", async () => {
  const env = await makeVecEnv(async (index) => new CartPole({ gravity: index + 1 }), { nEnvs: 2 });
  expect(await env.getAttr("gravity")).toEqual([1, 2]);
});

test("each env gets its own copy of a module's options", async () => {
  const env = await DummyVecEnv.create([probe({ list: [] }), probe({ list: [] })]);
  env.envs[0].options.list.push(1);
  expect(await env.getAttr("options")).toEqual([{ list: [1] }, { list: [] }]);
});

test.each([SubprocVecEnv, ThreadVecEnv])(
  "$name is made by create, from sources that can be sent",
  async (Class) => {
    const env = await Class.create(["CartPole-v1", "CartPole-v1"], { nWorkers: 8 });
    expect(env).toBeInstanceOf(Class);
    expect(env).toMatchObject({ numEnvs: 2, envId: "CartPole-v1" });
    await env.close();
    await expect(Class.create([() => new CartPole()])).rejects.toThrow(/module: ".\/my-env.js"/);
    await expect(Class.create("CartPole-v1")).rejects.toThrow(/an array/);
    expect(() => new Class(["CartPole-v1"])).toThrow(/await .*\.create/);
  },
);

test("toVecEnv and new DummyVecEnv are synchronous, and say when they cannot be", async () => {
  const env = toVecEnv("Pendulum-v1");
  expect(env).toMatchObject({ numEnvs: 1, envId: "Pendulum-v1" });
  expect(toVecEnv(env)).toBe(env);
  expect(() => toVecEnv(makeVecEnv("CartPole-v1"))).toThrow(/Put await/);
  expect(() => new DummyVecEnv([async () => new CartPole()])).toThrow(/DummyVecEnv.create/);
});

test("one env in two slots is refused, even under different wrappers", () => {
  const env = new CartPole();
  const wrapped = () => new TimeLimit(env, 5);
  expect(() => new DummyVecEnv([wrapped, wrapped])).toThrow(/Envs 0 and 1 are the same object/);
});

test("a lost life ends the agent's episode but not its statistics", async () => {
  const lostLife = { terminated: true, episodeContinues: true, rawReward: 10 };
  const infos = await infosOf(scripted(lostLife, {}, { terminated: true }), 3);
  expect(infos[0]).toEqual({ terminalObservation: Float32Array.of(1) });
  expect(infos[2].episode).toMatchObject({ reward: 10 + 1 + 1, length: 3 });
});

test("an env's own info.episode is not taken for the end of an episode", async () => {
  expect(await infosOf(scripted({ info: { episode: 4 } }), 1)).toEqual([{ envEpisode: 4 }]);
});

test("infos are copied in depth, with their instances and cycles", async () => {
  class Point {
    x = 1;
  }
  const info = { point: new Point(), bytes: Buffer.of(1), seen: new Set([1]), self: undefined };
  info.self = info;
  const [copy] = await infosOf(scripted({ info }), 1);
  info.point.x = info.bytes[0] = 2;
  info.seen.add(2);
  expect(copy).toMatchObject({ point: { x: 1 }, bytes: Buffer.of(1), seen: new Set([1]) });
  expect(copy.self).toBe(copy);
});

test.each([
  [() => makeVecEnv("CartPole-v1", { env_kwargs: {} }), /Use "envOptions"/],
  [() => makeVecEnv("./my-env.js"), /write { module: ".\/my-env.js" }/],
  [() => makeVecEnv(new CartPole()), /^an env object is not .* { module: ".\/my-env.js" }/],
  [() => makeVecEnv({ module: "./none.js" }), /new URL\(".\/file.js"/],
  [async () => new CartPole().reset(5), /given 5 but needs an object of options: seed/],
])("a usual slip is named, with its remedy: %#", async (slip, message) => {
  await expect(slip()).rejects.toThrow(message);
});
