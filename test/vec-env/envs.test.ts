import { describe, expect, test } from "vitest";
import {
  CartPole,
  DummyVecEnv,
  EnvError,
  OptionError,
  SpaceError,
  UsageError,
} from "steady-rl/vec-env";
import { checkEnv, envIds, makeEnv, makeVecEnv, registerEnv, tileFrames } from "steady-rl/vec-env";
import { BUILT_IN_ENVS } from "../../vec-env/sources/registry.js";
import { temporaryFolder } from "../support/temporary-folder.js";
import { writeFileSync } from "node:fs";
import { join } from "node:path";

const CLASSIC_IDS = Object.keys(BUILT_IN_ENVS).filter((id) => id !== "Trading-v0");

describe.each(CLASSIC_IDS)("%s", (id) => {
  test("passes checkEnv, which replays seeds and saved states", async () => {
    expect(await checkEnv(makeEnv(id))).toEqual({ warnings: [] });
  });

  test("never changes an observation that it has returned", () => {
    const env = makeEnv(id);
    const { observation } = env.reset({ seed: 0 });
    const copy = [...observation];
    env.step(env.actionSpace.sample());
    env.reset();
    expect([...observation]).toEqual(copy);
  });

  test("draws its state", () => {
    const env = makeEnv(id);
    env.reset({ seed: 0 });
    const [before, again] = [env.render(), env.render()];
    env.unwrapped.state[0] += 0.3;
    expect(Buffer.compare(again.data, before.data)).toBe(0);
    expect(Buffer.compare(env.render().data, before.data)).not.toBe(0);
  });

  test("refuses a step before reset, a bad action and another env's state", () => {
    const env = makeEnv(id);
    expect(() => env.step(env.actionSpace.sample())).toThrow(UsageError);
    env.reset();
    for (const action of [NaN, undefined, [1, 1]])
      expect(() => env.step(action)).toThrow(SpaceError);
    const other = makeEnv(id === "CartPole-v1" ? "Acrobot-v1" : "CartPole-v1");
    expect(() => env.setState(other.getState())).toThrow(UsageError);
  });
});

test("the time limit truncates, and is part of the state", () => {
  const env = makeEnv("Pendulum-v1", { maxEpisodeSteps: 3 });
  env.reset();
  env.step([0]);
  const copy = makeEnv("Pendulum-v1", { maxEpisodeSteps: 3 });
  copy.setState(env.getState());
  expect([copy.step([0]).truncated, copy.step([0]).truncated]).toEqual([false, true]);
  copy.reset();
  expect(copy.step([0]).truncated).toBe(false);
});

test("a state carries the physics that were set, and leaves those of another env's options", () => {
  const env = new CartPole();
  env.reset();
  env.length = 2;
  const moon = new CartPole({ gravity: 1.6 });
  moon.setState(env.getState());
  expect([moon.gravity, moon.length]).toEqual([1.6, 2]);
});

test("reset options set the range of starts", () => {
  const env = makeEnv("CartPole-v1");
  expect([...env.reset({ options: { low: 0.125, high: 0.125 } }).observation]).toEqual(
    Array(4).fill(0.125),
  );
  expect(() => env.reset({ options: { lo: 0 } })).toThrow(/Did you mean "low"/);
});

describe("the registry", () => {
  test("names the nearest id and option", () => {
    expect(() => makeEnv("Cartpole-v0")).toThrow(/Did you mean "CartPole-v1"/);
    expect(() => makeEnv("CartPole-v1", { force_mag: 1 })).toThrow(/Use "forceMag"/);
    expect(() => makeEnv("CartPole-v1", { gravity: "9" })).toThrow(OptionError);
    expect(() => makeEnv("gym:CartPole-v1")).toThrow(/makeVecEnv/);
  });

  test("makes registered envs, and keeps built-in ids", async () => {
    registerEnv("Heavy-v0", (index) => new CartPole({ gravity: 20 + index }));
    expect(envIds()).toContain("Heavy-v0");
    expect(makeEnv("Heavy-v0").gravity).toBe(20);
    expect(makeEnv("Heavy-v0", { maxEpisodeSteps: 5 }).maxEpisodeSteps).toBe(5);
    expect(await (await makeVecEnv("Heavy-v0", { nEnvs: 2 })).getAttr("gravity")).toEqual([20, 21]);
    expect(() => registerEnv("CartPole-v1", () => new CartPole())).toThrow(OptionError);
    expect(() => registerEnv("Object-v0", new CartPole())).toThrow(/needs a function/);
  });

  test("makes a registered module's env at once, with both sets of options", () => {
    const module = join(temporaryFolder(), "env.mjs");
    writeFileSync(module, "export class Echo { constructor(options) { this.options = options; } }");
    registerEnv("Echo-v0", { module, export: "Echo", options: { a: 1, b: 1 } });
    expect(makeEnv("Echo-v0", { b: 2 }).options).toEqual({ a: 1, b: 2 });
  });

  test("a registered module also serves where a VecEnv is made at once, as by a model", () => {
    const module = new URL("../../dist/vec-env/index.js", import.meta.url);
    registerEnv("Cart-v0", { module, export: "CartPole", options: { gravity: 3 } });
    expect(new DummyVecEnv(["Cart-v0"]).envs[0].gravity).toBe(3);
  });
});

describe("tileFrames", () => {
  const pixel = (value) => ({ width: 1, height: 1, data: new Uint8Array(3).fill(value) });

  test("fills a grid row by row, and leaves the rest black", () => {
    const { width, height, data } = tileFrames([pixel(1), undefined, pixel(3)]);
    expect([width, height, ...data.filter((_, i) => i % 3 === 0)]).toEqual([2, 2, 1, 0, 3, 0]);
    expect(tileFrames([undefined])).toBeUndefined();
  });

  test("refuses RGBA", () => {
    expect(() => tileFrames([{ ...pixel(1), data: new Uint8Array(4) }])).toThrow(EnvError);
  });
});

test.each([
  ["CartPole", 1, [0, 2]],
  ["Pendulum", [0.5], [0, 1]],
])("%sNoVel moves as the full task does, and shows only positions", (name, action, shown) => {
  const [full, partial] = [`${name}-v1`, `${name}NoVel-v1`].map((id) => {
    const env = makeEnv(id);
    env.reset({ seed: 1 });
    return env.step(action);
  });
  const observation = Float32Array.from(shown, (i) => full.observation[i]);
  expect(partial).toEqual({ ...full, observation });
});
