import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import {
  AtariWrapper,
  Box,
  ClipAction,
  ClipReward,
  Dict,
  Discrete,
  DummyVecEnv,
} from "steady-rl/vec-env";
import {
  EnvWrapper,
  FrameSkip,
  LastActionReward,
  MultiDiscrete,
  ObservationWrapper,
} from "steady-rl/vec-env";
import { RescaleAction, SpaceError, TimeLimit, VecNormalize, WarpFrame } from "steady-rl/vec-env";
import { checkEnv, makeEnv } from "steady-rl/vec-env";
import { applyWrappers, resolveWrappers } from "../../../vec-env/wrappers/env/apply-wrappers.js";
import { plain, replayEnv } from "../../support/replay-env.js";
import { NUMBER, Script } from "../../support/tasks.js";
import { temporaryFolder } from "../../support/temporary-folder.js";

const image = (...shape) => new Box({ low: 0, high: 255, shape, dtype: "uint8" });

/** The same env, answering with promises. */
class Async extends EnvWrapper {
  reset = async (options) => this.env.reset(options);
  step = async (action) => this.env.step(action);
}

describe("EnvWrapper", () => {
  test("offers the optional methods that its env or its subclass has, and no others", () => {
    class Drawn extends EnvWrapper {
      render() {}
    }
    const offered = (env) =>
      ["actionMask", "render", "close", "getState", "setState"].filter((name) => env[name]);
    expect(offered(new TimeLimit(new Script(), 5))).toEqual([]);
    expect(offered(new Drawn(new Script()))).toEqual(["render"]);
    const masked = new EnvWrapper(Object.assign(new Script(), { actionMask: () => [1, 0] }));
    expect([offered(masked), masked.actionMask()]).toEqual([["actionMask"], [1, 0]]);
  });

  test("is sync around a sync env, and async around an async one", async () => {
    class Negated extends ObservationWrapper {
      observation = ([x]) => [-x];
    }
    const wrap = (env) => new Negated(new TimeLimit(new FrameSkip(env, { skip: 2 }), 1));
    const script = () => new Script([{ observation: [3], reward: 1 }]);
    const expected = { observation: [-3], reward: 2, truncated: true };
    expect(wrap(script()).step(0)).toMatchObject(expected);
    await expect(wrap(new Async(script())).step(0)).resolves.toMatchObject(expected);
  });

  test("refuses a VecEnv", () => {
    expect(() => new TimeLimit(new DummyVecEnv([() => new Script()]), 5)).toThrow(/"wrappers"/);
  });
});

describe("actions", () => {
  const script = () => new Script([{}], new Box({ low: [2, -1], high: [10, 0] }));

  test("RescaleAction maps −1 and 1 onto the bounds, and clips beyond them", () => {
    const env = new RescaleAction(script());
    for (const action of [
      [-1, 1],
      [0.5, 0],
      [3, -3],
    ])
      env.step(action);
    expect(plain(env.env.actions)).toEqual([
      [2, 0],
      [8, -0.5],
      [10, -1],
    ]);
    expect(() => new RescaleAction(new Script([{}], NUMBER))).toThrow(/finite bounds/);
  });

  test("ClipAction clips a copy", () => {
    const env = new ClipAction(script());
    const action = Float32Array.of(11, -0.5);
    env.step(action);
    expect(plain([env.env.actions[0], action])).toEqual([
      [10, -0.5],
      [11, -0.5],
    ]);
    expect(() => new ClipAction(new Script())).toThrow(SpaceError);
  });
});

test("ClipReward leaves episode statistics raw, and hides no infinity", async () => {
  const script = new Script([
    { reward: 5 },
    { reward: -0.5, terminated: true },
    { reward: Infinity },
  ]);
  const env = new DummyVecEnv([() => new ClipReward(script)]);
  await env.reset();
  const [first, second] = [await env.step([0]), await env.step([0])];
  expect([first.rewards[0], second.rewards[0], second.infos[0].episode.reward]).toEqual([
    1, -0.5, 4.5,
  ]);
  await expect(env.step([0])).rejects.toThrow(/Infinity/);
});

describe("LastActionReward", () => {
  test("appends to a vector, with zeros at the start", () => {
    const env = new LastActionReward(
      new Script([{ observation: [7], reward: 3 }], new Discrete(3, { start: -1 })),
    );
    expect(env.reset().observation).toEqual([0, 0, 0, 0, 0]);
    expect(env.step(1).observation).toEqual([7, 0, 0, 1, 3]);
    expect(env.reset().observation).toEqual([0, 0, 0, 0, 0]);
    expect(env.observationSpace.shape).toEqual([5]);
  });

  test("puts an image in a Dict", () => {
    const actionSpace = new Dict({
      a: new MultiDiscrete([2, 2]),
      b: new Box({ low: 1, high: 2, shape: [1] }),
    });
    const env = new LastActionReward({ ...replayEnv(image(1, 1, 1), [[[5], [6]]]), actionSpace });
    expect(env.observationSpace.contains(env.reset().observation)).toBe(true);
    expect(env.step({ a: [1, 0], b: [1.5] }).observation).toEqual({
      observation: [6],
      lastAction: [0, 1, 1, 0, 1.5],
      lastReward: [1],
    });
  });
});

test("FrameSkip pools the last two frames, and stops at the end of an episode", () => {
  const frames = [
    [0, 0],
    [9, 9],
    [5, 1],
    [2, 3],
    [1, 1],
  ];
  const env = new FrameSkip(replayEnv(image(2), [frames]), { skip: 3, maxPool: true });
  env.reset();
  expect(plain(env.step(0))).toMatchObject({ observation: [5, 3], reward: 3, terminated: false });
  expect(plain(env.step(0))).toMatchObject({ observation: [1, 1], reward: 1, terminated: true });
});

test("WarpFrame averages areas and weighs colours", () => {
  const warp = (space, frame, options) =>
    plain(new WarpFrame(replayEnv(space, [[frame]]), options).reset().observation);
  // Each new pixel covers one old one and half of the middle one: (0 + 15) / 1.5, (15 + 90) / 1.5.
  expect(warp(image(1, 3), [0, 30, 90], { width: 2, height: 1 })).toEqual([10, 70]);
  expect(warp(image(3, 1, 1), [0, 30, 90], { width: 1, height: 2 })).toEqual([10, 70]);
  const colours = [255, 0, 0, 0, 255, 0, 0, 0, 255, 255, 255, 255];
  expect(warp(image(2, 2, 3), colours, { width: 2, height: 2 })).toEqual([76, 150, 29, 255]);
  expect(
    warp(image(1, 2, 3), [2, 4, 6, 4, 8, 12], { width: 1, height: 1, grayscale: false }),
  ).toEqual([3, 6, 9]);
  expect(() => new WarpFrame(new Script())).toThrow(SpaceError);
});

/** Pays 10 a frame, and loses one of its two lives every 40 frames. */
class Game {
  observationSpace = image(6, 4, 3);
  actionSpace = new Discrete(4);
  actions = [];
  games = 0;
  get_action_meanings = () => ["NOOP", "FIRE", "RIGHT", "LEFT"];
  getState = () => this.frame;
  setState = (frame) => void (this.frame = frame);

  reset() {
    this.games++;
    this.frame = 0;
    return this.observe();
  }

  step(action) {
    this.actions.push(action);
    return { reward: 10, terminated: ++this.frame === 80, truncated: false, ...this.observe() };
  }

  observe() {
    const observation = new Uint8Array(72).fill(this.frame);
    return { observation, info: { lives: 2 - Math.floor(this.frame / 40) } };
  }
}

describe("AtariWrapper", () => {
  test("idles for a seeded while, then fires", () => {
    const opening = (seed) => {
      const game = new Game();
      const { observation } = new AtariWrapper(game).reset({ seed });
      expect(observation).toEqual(new Uint8Array(84 * 84).fill(game.frame));
      return game.actions.join("");
    };
    expect(opening(0)).toMatch(/^0{1,30}11112222$/);
    expect(opening(0)).toBe(opening(0));
    expect(new Set([0, 1, 2, 3, 4].map(opening)).size).toBeGreaterThan(1);
  });

  test.each([
    ["sync", (game) => game],
    ["async", (game) => new Async(game)],
  ])("a lost life ends an episode, but statistics are of the whole game (%s)", async (_, wrap) => {
    const game = new Game();
    const env = new DummyVecEnv([
      () => new AtariWrapper(wrap(game), { noopMax: 0, fireOnReset: false }),
    ]);
    await env.reset();
    const ends = [];
    for (let step = 1; step <= 19; step++) {
      const { rewards, terminated, infos } = await env.step([3]);
      expect(rewards[0]).toBe(1);
      if (terminated[0]) ends.push([step, game.games, infos[0].episode?.reward]);
    }
    // Ten steps of four frames, an idle step to the next life, and nine more steps.
    expect(ends).toEqual([
      [10, 1, undefined],
      [19, 2, 800],
    ]);
  });

  test("refuses to skip frames on top of the game's own skipping", () => {
    const game = Object.assign(new Game(), { _frameskip: 4 });
    expect(() => new AtariWrapper(game).reset()).toThrow(/frameskip: 1/);
    expect(new AtariWrapper(game, { frameSkip: 1 }).reset().observation).toHaveLength(84 * 84);
  });

  test("sticky actions repeat, and are part of the state", async () => {
    const game = new Game();
    const env = new AtariWrapper(game, { actionRepeatProbability: 1, terminalOnLifeLoss: false });
    env.reset({ seed: 0 });
    env.step(3);
    expect(game.actions.join("")).toMatch(/^0+$/);
    const sticky = new AtariWrapper(new Game(), { actionRepeatProbability: 0.25, screenSize: 8 });
    // The game only notes its actions.
    expect(await checkEnv(sticky, { steps: 60, warn: false })).toEqual({
      warnings: [expect.stringMatching(/Other actions gave the same/)],
    });
  });
});

describe("lists of wrappers", () => {
  test("names, classes, functions and modules apply innermost first", async () => {
    const module = join(temporaryFolder(), "tag.mjs");
    writeFileSync(
      module,
      "export default (env, options, index) => Object.assign(env, { tag: [options, index] });",
    );
    const wrappers = [
      "ClipAction",
      { name: "TimeLimit", options: { maxEpisodeSteps: 2 } },
      RescaleAction,
      (env) => new FrameSkip(env),
      Async,
      { module, options: { a: 1 } },
    ];
    const env = await applyWrappers(makeEnv("Pendulum-v1"), wrappers, 4);
    const names = (layer) => (layer ? [layer.constructor.name, ...names(layer.env)] : []);
    expect(names(env).join()).toBe(
      "Async,FrameSkip,RescaleAction,TimeLimit,ClipAction,TimeLimit,Pendulum",
    );
    expect(env.tag).toEqual([{ a: 1 }, 4]);
    expect(resolveWrappers([RescaleAction])).toEqual([{ name: "RescaleAction" }]);
  });

  test("mistakes are named", async () => {
    expect(() => resolveWrappers(["ClipActions"])).toThrow(/Did you mean "ClipAction"/);
    expect(() => resolveWrappers([VecNormalize])).toThrow(/wraps a whole VecEnv/);
    expect(() => resolveWrappers("ClipAction")).toThrow(/must be an array/);
    await expect(applyWrappers(new Script(), [() => {}])).rejects.toThrow(/is not an env/);
  });
});

describe("around a careless env", () => {
  const careless = (changes) => Object.assign(new Script(), changes);
  const step = (observation = [0]) => ({
    observation,
    reward: 1,
    terminated: false,
    truncated: false,
  });
  class Same extends ObservationWrapper {
    observation = (observation) => observation;
  }

  test.each([
    ["TimeLimit", (env) => new TimeLimit(env, 1)],
    ["LastActionReward", (env) => new LastActionReward(env)],
    ["an ObservationWrapper", (env) => new Same(env)],
  ])("%s does not disguise a malformed result", (_, wrap) => {
    const action = new Script().actionSpace.sample();
    const gymStyle = wrap(careless({ step: () => [[0], 1, false, false, {}] }));
    expect(() => gymStyle.step(action)).toThrow(/returned an array, as Gym's envs do/);
    const forgetful = wrap(careless({ step: () => ({ ...step(), truncated: undefined }) }));
    expect(() => forgetful.step(action)).toThrow(/truncated: undefined/);
  });

  test("FrameSkip repeats the action that it was given, also if the env changes it", () => {
    const seen = [];
    const env = careless({
      actionSpace: NUMBER,
      step(action) {
        seen.push(action[0]);
        action[0] *= 2;
        return step();
      },
    });
    new FrameSkip(env).step(Float32Array.of(1));
    expect(seen).toEqual([1, 1, 1, 1]);
  });

  test("FrameSkip stops before an action that the mask has come to forbid", () => {
    let bullets = 2;
    const env = new FrameSkip(
      careless({
        actionSpace: new Dict({ aim: NUMBER, fire: new Discrete(2, { start: 5 }) }),
        actionMask: () => [true, bullets > 0],
        step: ({ fire }) => ((bullets -= fire - 5), step()),
      }),
    );
    expect([env.step({ aim: [0], fire: 6 }).reward, bullets]).toEqual([2, 0]);
    expect(env.step({ aim: [0], fire: 5 }).reward).toBe(4);
  });

  test("LastActionReward keeps whole numbers that float32 would round", () => {
    const observationSpace = new Box({ low: 0, high: 2 ** 30, shape: [1], dtype: "int32" });
    expect(new LastActionReward(careless({ observationSpace })).observationSpace.dtype).toBe(
      "float64",
    );
  });

  test("a wrapper class may have its methods as fields, and an instance is refused", async () => {
    class Fields {
      constructor({ observationSpace, actionSpace }) {
        Object.assign(this, { observationSpace, actionSpace });
      }
      reset = () => step();
      step = () => step();
    }
    expect(await applyWrappers(new Script(), [Fields])).toBeInstanceOf(Fields);
    expect(() => resolveWrappers([new ClipReward(new Script())])).toThrow(
      /ClipReward that already has its env/,
    );
  });
});
