import { describe, expect, onTestFinished, test, vi } from "vitest";
import {
  Box,
  Dict,
  Discrete,
  OptionError,
  RunningMeanStd,
  SpaceError,
  UsageError,
} from "steady-rl/vec-env";
import { VecCheckNan, VecEnvWrapper, VecFrameStack, VecNormalize } from "steady-rl/vec-env";
import { VecObservationWrapper, makeVecEnv } from "steady-rl/vec-env";
import { plain, replayVecEnv } from "../../support/replay-env.js";
import { NUMBER } from "../../support/tasks.js";

async function stepTimes(env, count) {
  let result;
  for (let i = 0; i < count; i++) result = await env.step(Array(env.numEnvs).fill(0));
  return result;
}

describe("VecNormalize", () => {
  test("frozen at mean 2 and variance 4, it turns a terminal 6 into 2", async () => {
    const env = new VecNormalize(replayVecEnv(NUMBER, [[[0, 6]]]), { training: false });
    env.obsRms.set({ mean: [2], var: [4] });
    await env.reset();
    const { observations, infos } = await stepTimes(env, 1);
    expect(plain([infos[0].terminalObservation, observations])).toEqual([[2], [[-1]]]);
    expect(plain(env.getOriginalObs())).toEqual([[0]]);
    expect(plain(env.unnormalizeObs([2]))).toEqual([6]);
  });

  test("it does so for each chosen key of a Dict", async () => {
    const space = new Dict({ a: NUMBER, b: NUMBER, c: NUMBER, d: new Discrete(9) });
    const episode = [0, 6].map((x) => ({ a: x, b: x, c: x, d: x }));
    const options = { training: false, normObsKeys: ["a", "b"] };
    const env = new VecNormalize(replayVecEnv(space, [[episode]]), options);
    env.obsRmsOf("a").set({ mean: [2], var: [4] });
    env.obsRmsOf("b").set({ mean: [3], var: [1] });
    await env.reset();
    const { infos } = await stepTimes(env, 1);
    expect(plain(infos[0].terminalObservation)).toEqual({ a: [2], b: [3], c: [6], d: 6 });
    expect(() => env.obsRms).toThrow(/obsRmsOf\("a"\), obsRmsOf\("b"\)/);
  });

  test("episode statistics and getOriginalReward stay raw", async () => {
    const env = new VecNormalize(replayVecEnv(NUMBER, [[[0, 1, 2]]]), { training: false });
    env.retRms.set({ mean: [0], var: [16] });
    await env.reset();
    const { rewards, infos } = await stepTimes(env, 2);
    expect(rewards[0]).toBeCloseTo(0.25);
    expect([env.getOriginalReward()[0], infos[0].episode.reward]).toEqual([1, 2]);
  });

  test("only envs that moved enter the statistics", async () => {
    const env = new VecNormalize(
      replayVecEnv(NUMBER, [[[0, 1]], [[2, 3, 4, 5]]], { autoReset: false }),
    );
    await env.reset();
    await stepTimes(env, 2);
    await env.reset({ indices: [0] });
    // 0 and 2; 1 and 3; 4; 0.
    expect(env.obsRms.count).toBeCloseTo(6, 3);
    expect(env.obsRms.mean[0]).toBeCloseTo(10 / 6, 3);
    expect(env.retRms.count).toBeCloseTo(3, 3);
    expect([...env.returns]).toEqual([0, 1.99]);
  });

  test("a NaN is refused before it spoils the statistics", async () => {
    const env = new VecNormalize(replayVecEnv(NUMBER, [[[1, 1]], [[1, NaN, 1]]]));
    await env.reset();
    const before = env.obsRms.get();
    await expect(stepTimes(env, 1)).rejects.toMatchObject({ name: "EnvError", envIndex: 1 });
    expect(env.obsRms.get()).toEqual(before);
  });

  test("the variance survives a large offset", () => {
    const rms = new RunningMeanStd(1);
    rms.count = 0;
    rms.update(Float64Array.of(1e9 - 1, 1e9 + 1));
    rms.update(Float64Array.of(1e9 - 3, 1e9 + 3));
    expect([rms.mean[0], rms.var[0]]).toEqual([1e9, 5]);
  });

  test("it refuses bad options and spaces", () => {
    const env = replayVecEnv(NUMBER, [[[0, 1]]]);
    expect(() => new VecNormalize(env, { norm_obs: false })).toThrow(/Use "normObs"/);
    for (const options of [{ gamma: 2 }, { clipObs: 0 }, { normObsKeys: ["a"] }, { training: 1 }]) {
      expect(() => new VecNormalize(env, options)).toThrow(OptionError);
    }
    expect(() => new VecNormalize(makeVecEnv("CartPole-v1"))).toThrow(
      /a Promise.*await makeVecEnv/,
    );
    const discrete = replayVecEnv(new Discrete(2), [[[0, 1]]]);
    expect(() => new VecNormalize(discrete)).toThrow(SpaceError);
    expect(new VecNormalize(discrete, { normObs: false }).observationSpace.type).toBe("Discrete");
  });
});

describe("VecFrameStack", () => {
  test.each(["first", "last"])(
    "a terminal stack keeps its episode's frames (%s)",
    async (channelsOrder) => {
      const env = new VecFrameStack(
        replayVecEnv(NUMBER, [
          [
            [1, 2, 3],
            [9, 9],
          ],
        ]),
        3,
        { channelsOrder },
      );
      const first = await env.reset();
      const { observations, infos } = await stepTimes(env, 2);
      expect(plain([infos[0].terminalObservation, observations])).toEqual([[1, 2, 3], [[0, 0, 9]]]);
      expect(plain(first)).toEqual([[0, 0, 1]]);
    },
  );

  test("each key of a Dict has its own order, and a Discrete part keeps its newest value", async () => {
    const pair = new Box({ low: 1, high: 99, shape: [2, 1] });
    const space = new Dict({ a: pair, b: pair, c: new Discrete(10) });
    const frame = (x) => ({ a: [x, 10 * x], b: [x, 10 * x], c: x });
    const script = [[1, 2].map(frame), [9, 9].map(frame)];
    const env = new VecFrameStack(replayVecEnv(space, [script]), 2, {
      channelsOrder: { a: "first", b: "last" },
    });
    await env.reset();
    const { observations, infos } = await stepTimes(env, 1);
    expect(plain(infos[0].terminalObservation)).toEqual({
      a: [1, 10, 2, 20],
      b: [1, 2, 10, 20],
      c: 2,
    });
    expect(plain(observations.at(0))).toEqual({ a: [0, 0, 9, 90], b: [0, 9, 0, 90], c: 9 });
    expect(env.observationSpace.leaves.map(({ space }) => space.shape)).toEqual([
      [4, 1],
      [2, 2],
      [],
    ]);
    expect(env.observationSpace.contains(observations.at(0))).toBe(true);
  });

  test("a finished env stands still, and a partial reset leaves the others", async () => {
    const env = new VecFrameStack(
      replayVecEnv(NUMBER, [[[1, 2]], [[5, 6, 7, 8]]], { autoReset: false }),
      3,
    );
    await env.reset();
    const ended = await stepTimes(env, 1);
    expect(plain(ended.infos[0].terminalObservation)).toEqual([0, 1, 2]);
    expect(plain((await stepTimes(env, 1)).observations)).toEqual([
      [0, 1, 2],
      [5, 6, 7],
    ]);
    expect(plain(await env.reset({ indices: [0] }))).toEqual([
      [0, 0, 1],
      [5, 6, 7],
    ]);
  });

  test("changing a result does not change the next", async () => {
    const env = new VecFrameStack(replayVecEnv(NUMBER, [[[1, 2, 3]]]), 2);
    (await env.reset()).data.fill(7);
    expect(plain((await stepTimes(env, 1)).observations)).toEqual([[1, 2]]);
  });

  test("it refuses bad arguments", () => {
    const env = replayVecEnv(NUMBER, [[[0, 1]]]);
    for (const nStack of [0, 1.5, undefined, 1e9])
      expect(() => new VecFrameStack(env, nStack)).toThrow(OptionError);
    expect(() => new VecFrameStack(env, 2, { channelsOrder: { a: "first" } })).toThrow(OptionError);
    expect(() => new VecFrameStack(replayVecEnv(new Discrete(2), [[[0, 1]]]), 2)).toThrow(
      SpaceError,
    );
  });
});

describe.each([
  [
    "a stack around a normaliser",
    (env) => new VecFrameStack(new VecCheckNan(new VecNormalize(env)), 3),
  ],
  ["a normaliser around a stack", (env) => new VecNormalize(new VecFrameStack(env, 3))],
])("the state of %s", (_, wrap) => {
  const make = async (seed) => wrap(await makeVecEnv("CartPole-v1", { nEnvs: 2, seed }));

  test("resumes exactly", async () => {
    const [env, copy] = [await make(0), await make(5)];
    await env.reset();
    const { observations } = await stepTimes(env, 13);
    expect(plain(await copy.setState(await env.getState()))).toEqual(plain(observations));
    for (let step = 0; step < 15; step++) {
      const [a, b] = [await stepTimes(env, 1), await stepTimes(copy, 1)];
      const view = ({ observations, rewards }) =>
        plain([observations, observations.origin.raw, rewards]);
      expect(view(b)).toEqual(view(a));
    }
  });

  test("refuses the state of an env without them", async () => {
    const bare = await makeVecEnv("CartPole-v1", { nEnvs: 2 });
    await bare.reset();
    await expect((await make(0)).setState(await bare.getState())).rejects.toThrow(UsageError);
  });
});

describe("VecCheckNan", () => {
  const space = new Dict({ a: NUMBER, b: new Discrete(2) });
  const [good, bad] = [0, NaN].map((a) => ({ a: [a], b: 1 }));
  const checked = (episode, options) =>
    new VecCheckNan(replayVecEnv(space, [[[good, good]], [episode]]), options);

  test("reports the env and the key, on reset, on step and in a terminal observation", async () => {
    await expect(checked([bad, good]).reset()).rejects.toThrow(
      /Env 1's observation has NaN .* key "a"/,
    );
    for (const [episode, finding] of [
      [[good, bad, good], /Env 1's observation has NaN .* key "a", after the action 0/],
      [[good, bad], /Env 1's terminal observation has NaN .* key "a"/],
    ]) {
      const env = checked(episode);
      await env.reset();
      await expect(stepTimes(env, 1)).rejects.toThrow(finding);
    }
  });

  test("can allow infinities, and warn once instead", async () => {
    const infinite = [{ a: [Infinity], b: 1 }, good];
    await expect(checked(infinite).reset()).rejects.toThrow(/Infinity/);
    await expect(checked(infinite, { checkInf: false }).reset()).resolves.toHaveProperty("size", 2);

    const warn = vi.spyOn(process, "emitWarning").mockImplementation(() => {});
    onTestFinished(() => warn.mockRestore());
    const env = checked([bad, bad], { raiseException: false });
    await env.reset();
    await stepTimes(env, 2);
    expect(warn).toHaveBeenCalledTimes(1);
  });
});

describe("a user's own wrappers", () => {
  class Doubled extends VecObservationWrapper {
    observation([x]) {
      return [2 * x];
    }
  }

  test("an observation wrapper covers terminal and restored observations, and stepAsync", async () => {
    const env = new Doubled(replayVecEnv(NUMBER, [[[1, 3]]]));
    const first = await env.reset();
    expect([plain(first), first.episodeStarts]).toEqual([[[2]], [true]]);
    env.stepAsync([0]);
    expect(plain((await env.stepWait()).infos[0].terminalObservation)).toEqual([6]);
    expect(plain(await env.setState(await env.getState()))).toEqual([[2]]);
  });

  test("overriding stepWait, which nothing would call, is refused", () => {
    class Ported extends VecEnvWrapper {
      stepWait() {}
    }
    expect(() => new Ported(replayVecEnv(NUMBER, [[[1, 3]]]))).toThrow(/Override step\(\)/);
  });
});

test("options that would have no effect are refused", () => {
  const env = replayVecEnv(NUMBER, [[[0, 1]]]);
  expect(() => new VecNormalize(env, { normObs: false, clipObs: 5 })).toThrow(
    /needs normObs: true/,
  );
  expect(() => new VecNormalize(env, { normObs: false, clipObs: 10 })).not.toThrow();
  expect(() => new VecCheckNan(env, { warnOnce: false })).toThrow(/needs raiseException: false/);
});
