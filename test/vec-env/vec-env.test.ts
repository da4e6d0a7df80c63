// What all three VecEnvs promise, run on each.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import {
  Batch,
  Box,
  Dict,
  Discrete,
  EnvError,
  MultiBinary,
  MultiDiscrete,
  OptionError,
  Random,
  SpaceError,
  Tuple,
  UsageError,
  makeEnv,
  makeVecEnv,
  registerEnv,
} from "steady-rl/vec-env";
import { temporaryFolder } from "../support/temporary-folder.js";
import { openVecEnv, probe, rejection } from "../support/vec-envs.js";

const KINDS = ["dummy", "subproc", "thread"] as const;

const EVERY_SPACE = new Dict({
  image: new Box({ low: 0, high: 255, shape: [84, 84, 4], dtype: "uint8" }),
  exact: new Box({ low: -Infinity, high: Infinity, shape: [3], dtype: "float64" }),
  choice: new Discrete(3, { start: -1 }),
  pair: new Tuple([new MultiDiscrete([2, 5]), new MultiBinary(3)]),
});

/** Steps with seeded actions, and gives all that does not depend on the clock. */
async function play(env, steps) {
  const random = new Random(1);
  const log = [];
  for (let t = 0; t < steps; t++) {
    const actions = Array.from({ length: env.numEnvs }, () => env.actionSpace.sample(random));
    const { observations, infos, ...rest } = await env.step(actions);
    for (const info of infos) delete info.episode?.seconds;
    log.push({ data: observations.data, starts: observations.episodeStarts, infos, ...rest });
  }
  return log;
}

test("a seed gives the same results on every VecEnv, whatever the number of workers", async () => {
  const runs = [];
  for (const options of [
    {},
    { vecEnv: "subproc", nWorkers: 2 },
    { vecEnv: "thread", nWorkers: 3 },
  ]) {
    const env = await openVecEnv("CartPole-v1", { nEnvs: 5, seed: 0, ...options });
    const first = [...(await env.reset())];
    expect(new Set(first.map(String)).size).toBe(5);
    runs.push({ first, steps: await play(env, 200) });
  }
  expect(runs[0].steps.filter(({ dones }) => dones.includes(true)).length).toBeGreaterThan(10);
  expect(runs[1]).toEqual(runs[0]);
  expect(runs[2]).toEqual(runs[0]);
});

describe.each(KINDS)("%s", (vecEnv) => {
  const workers = vecEnv === "dummy" ? { vecEnv } : { vecEnv, nWorkers: 2 };
  const open = (source, options = {}) => openVecEnv(source, { nEnvs: 3, ...workers, ...options });
  const started = async (source, options = {}) => {
    const env = await open(source, options);
    await env.reset();
    return env;
  };

  test("results outlive the arrays and infos that an env reuses", async () => {
    const env = await open(probe({ resetInfo: { mass: 2 } }));
    const first = await env.reset();
    const steps = [];
    for (let t = 0; t < 4; t++) steps.push(await env.step([0, 1, 2]));

    expect([...first.data]).toEqual([0, 0, 0]);
    expect(first.episodeStarts).toEqual([true, true, true]);
    expect(env.resetInfos).toEqual([{ mass: 2 }, { mass: 2 }, { mass: 2 }]);
    expect(steps.map((step) => step.observations.at(2)[0])).toEqual([1, 2, 0, 1]);
    expect(steps.map((step) => step.observations.episodeStarts[2])).toEqual([
      false,
      false,
      true,
      false,
    ]);
    expect(steps.map((step) => step.terminated[2])).toEqual([false, false, true, false]);
    expect(steps.map((step) => step.infos[2].nested.counts[0])).toEqual([1, 2, 3, 1]);
    expect(steps[2].infos[2]).toEqual({
      count: 3,
      nested: { counts: [3] },
      terminalObservation: Float32Array.of(3),
      episode: { reward: 6, length: 3, seconds: expect.any(Number) },
      resetInfo: { mass: 2 },
    });
    expect(steps[3].infos[2]).not.toHaveProperty("episode");
  });

  test("a time limit truncates", async () => {
    const env = await started(probe(), { envOptions: { length: 9, maxEpisodeSteps: 1 } });
    expect(await env.step([0, 0, 0])).toMatchObject({
      dones: [true, true, true],
      terminated: [false, false, false],
      truncated: [true, true, true],
    });
  });

  test("seed() resets nothing, and seeds only the next reset", async () => {
    const env = await started("CartPole-v1");
    const state = await env.envMethod("getState");
    env.seed(7);
    expect(env.isSeeded).toBe(true);
    expect(await env.envMethod("getState")).toEqual(state);

    const bare = makeEnv("CartPole-v1");
    expect((await env.reset()).at(0)).toEqual(bare.reset({ seed: 7 }).observation.slice());
    expect((await env.reset()).at(0)).toEqual(bare.reset().observation.slice());
    expect((await env.reset({ seed: 7 })).at(2)).toEqual(bare.reset({ seed: 9 }).observation);
  });

  test.each([false, true])("every space travels both ways (async: %s)", async (waits) => {
    const env = await started(probe({ space: EVERY_SPACE.toJSON(), waits }, "Echo"), { seed: 4 });
    expect(env.observationSpace.equals(EVERY_SPACE)).toBe(true);
    const random = new Random(4 + 2);
    EVERY_SPACE.sample(random);
    for (const pack of [(list) => list, (list) => Batch.from(EVERY_SPACE, list)]) {
      const actions = [0, 1, 2].map(() => EVERY_SPACE.sample());
      const { observations, infos } = await env.step(pack(actions));
      expect(infos.map((info) => info.action)).toEqual(actions);
      expect(observations.at(2)).toEqual(EVERY_SPACE.sample(random));
    }
  });

  test("the caller's actions and an env's are separate", async () => {
    const space = new Box({ low: -1, high: 1, shape: [1] });
    const env = await started(probe({ space: space.toJSON(), waits: true }, "Echo"));
    const actions = Batch.from(space, [[1], [1], [1]]);
    await env.step(actions);
    expect([...actions.data]).toEqual([1, 1, 1]);
    env.stepAsync(actions);
    actions.data.fill(-1);
    expect((await env.stepWait()).infos[2].action).toEqual(Float32Array.of(1));
    await expect(env.step([[0], [NaN], [0]])).rejects.toThrow(/env 1 .*NaN/);
  });

  test("async envs wait side by side", async () => {
    const env = await started(probe({ folder: temporaryFolder(), count: 3 }, "Rendezvous"));
    expect([...(await env.step([0, 1, 2])).rewards]).toEqual([0, 1, 2]);
  });

  test("masks follow each reset and step", async () => {
    const env = await open(probe({}, "Masked"), { nEnvs: 2 });
    const masks = [(await env.reset()).actionMasks];
    for (let t = 0; t < 3; t++) masks.push((await env.step([t, t])).observations.actionMasks);
    expect(masks.map((mask) => mask.join(""))).toEqual(["100100", "010010", "001001", "100100"]);

    await env.setAttr("options", { mask: [0, 0, 0] }, [1]);
    await expect(env.reset()).rejects.toThrow(/Env 1 .*allows no action/);
    await env.setAttr("options", { mask: [1, 1, 1, 1] }, [1]);
    await expect(env.reset()).rejects.toThrow(/Env 1 .*3 flags/);
  });

  test("without autoReset, a finished env waits to be reset", async () => {
    const env = await started(probe({ lengths: [1, 9, 2] }), { autoReset: false });
    expect((await env.step([1, 1, 1])).infos[0].episode.length).toBe(1);
    const step = await env.step([null, 1, 1]);
    expect([...step.observations.data]).toEqual([1, 2, 2]);
    expect([...step.rewards]).toEqual([0, 1, 1]);
    expect(step.dones).toEqual([true, false, true]);
    expect(step.infos[0]).toEqual({});

    const batch = await env.reset({ indices: [2, 0], options: [{ start: -5 }, { start: -7 }] });
    expect([...batch.data]).toEqual([-7, 2, -5]);
    expect(batch.episodeStarts).toEqual([true, false, true]);
    expect((await env.step([1, 1, 1])).dones).toEqual([false, false, false]);
  });

  test("envMethod, getAttr, setAttr and render reach through wrappers", async () => {
    const env = await started(probe(), { envOptions: { maxEpisodeSteps: 50 } });
    expect(await env.envMethod("add", [10, 20], [2, 0])).toEqual([32, 30]);
    await env.setAttr("bonus", 5, [1]);
    expect([...(await env.step([0, 0, 0])).rewards]).toEqual([0, 5, 0]);
    expect(await Promise.all([env.getAttr("bonus"), env.getAttr("maxEpisodeSteps", [2])])).toEqual([
      [0, 5, 0],
      [50],
    ]);
    expect([...(await env.render()).data]).toEqual([1, 1, 1, 2, 2, 2, 3, 3, 3, 0, 0, 0]);

    const list = [1];
    await env.setAttr("seeds", list);
    list.push(2);
    (await env.getAttr("seeds"))[0].push(3);
    expect(await env.getAttr("seeds")).toEqual([[1], [1], [1]]);

    await expect(env.setAttr("bonsu", 1)).rejects.toThrow(/Env 0 .*Did you mean "bonus"/);
    await expect(env.envMethod("bonus")).rejects.toThrow(/not a method/);
    await expect(env.getAttr("bonus", [3])).rejects.toThrow(OptionError);
  });

  test("a saved state goes on exactly, in any VecEnv", async () => {
    const env = await started("CartPole-v1", { seed: 3 });
    const { data, starts } = (await play(env, 30)).at(-1);
    env.seed(11);
    const state = await env.getState();
    const expected = [await play(env, 60), (await env.reset()).data];

    for (const other of [env, await openVecEnv("CartPole-v1", { nEnvs: 3 })]) {
      const { revision } = other;
      expect(await other.setState(state)).toMatchObject({ data, episodeStarts: starts });
      expect(other.revision).toBeGreaterThan(revision);
      expect([await play(other, 60), (await other.reset()).data]).toEqual(expected);
    }
    const pendulums = await openVecEnv("Pendulum-v1", { nEnvs: 3 });
    await expect(pendulums.setState(state)).rejects.toThrow(UsageError);
    await expect(env.setState({})).rejects.toThrow(UsageError);
  });

  test("a failing env is named, with its own stack, and a reset mends the VecEnv", async () => {
    const env = await open(probe());
    const faults = {
      throw: /boom/,
      reject: /boom/,
      size: /observation.*length 1/,
      nan: /reward NaN/,
      text: /reward "1"/,
      tuple: /an array, as Gym/,
      done: /returned done/,
      flag: /truncated: 0/,
      nothing: /returned undefined/,
      info: /info 3/,
    };
    let faultAt = 0;
    for (const [fault, message] of Object.entries(faults)) {
      await env.reset();
      await env.setAttr("options", { fault, faultyEnv: 1, faultAt: (faultAt += 2) });
      await env.step([0, 0, 0]);
      const error = await rejection(env.step([0, 0, 0]));
      expect(error).toBeInstanceOf(EnvError);
      expect(error.envIndex).toBe(1);
      expect(error.message).toMatch(/^Env 1 failed in step\(\)/);
      expect(error.message).toMatch(message);
      if (fault === "throw") expect(error.stack).toContain("probe-envs.js");
      await expect(env.step([0, 0, 0])).rejects.toThrow(/failed. Await reset\(\)/);
    }
  });

  test("bad actions are refused before any env moves", async () => {
    const env = await started(probe());
    expect(await env.getState()).toBeUndefined();
    const wide = new Box({ low: -9, high: 9, shape: [1] });
    const cases = [
      [[0, 0], /2 actions .* 3/],
      [1, /given 1 but/],
      [[0, 0, 3], /env 2 .*3 is not in Discrete\(3\)/],
      [[0, "1", 0], /env 1/],
      [new Batch(env.actionSpace, 3, [Int32Array.of(0, 0, -1)]), /env 2/],
      [Batch.from(wide, [[0], [0.5], [0]]), /env 1 .*0.5/],
      [new Batch(new MultiBinary(2), 3), /Batch of MultiBinary/],
      [new Batch(env.actionSpace, 4), /4 actions/],
    ];
    for (const [actions, message] of cases) {
      const error = await rejection(env.step(actions));
      expect(error).toBeInstanceOf(SpaceError);
      expect(error.message).toMatch(message);
    }
    expect([...(await env.step(Int32Array.of(0, 0, 0))).observations.data]).toEqual([1, 1, 1]);
  });

  test("calls at the wrong time are refused", async () => {
    const closeLog = join(temporaryFolder(), "closed");
    const env = await open(probe({ closeLog }));
    await expect(env.step([0, 0, 0])).rejects.toThrow(/not been reset/);
    await expect(env.reset({ indices: [0] })).rejects.toThrow(/not been reset/);
    await expect(env.stepWait()).rejects.toThrow(UsageError);

    const reset = env.reset();
    await expect(env.step([0, 0, 0])).rejects.toThrow(/before reset\(\) had finished/);
    await reset;
    env.stepAsync([0, 0, 0]);
    await expect(env.step([0, 0, 0])).rejects.toThrow(/stepWait/);
    expect(await env.getAttr("index")).toEqual([0, 1, 2]);
    await env.stepWait();

    await Promise.all([env.close(), env.close()]);
    expect(readFileSync(closeLog, "utf8").trim().split("\n").sort()).toEqual(["0", "1", "2"]);
    await expect(env.step([0, 0, 0])).rejects.toThrow(/after close/);
    await expect(env.getAttr("index")).rejects.toThrow(UsageError);
  });

  test("envs that cannot be made or do not match are refused", async () => {
    const closeLog = join(temporaryFolder(), "closed");
    const make = (source) => makeVecEnv(source, { nEnvs: 3, ...workers });
    await expect(make(probe({ brokenEnv: 1, closeLog }))).rejects.toThrow(/Env 1 .*no licence/);
    expect(readFileSync(closeLog, "utf8")).toContain("0\n");
    await expect(make(probe({}, "sized"))).rejects.toThrow(/Env 1 has .*Discrete\(3\), but env 0/);
    await expect(make(probe({}, "singleton"))).rejects.toThrow(/same object/);
    await expect(make(probe({}, "missing"))).rejects.toThrow(/no export "missing"/);
  });

  test("wrappers apply to each env, and statistics stay the env's own", async () => {
    const monitorDir = temporaryFolder();
    const wrappers = [probe({}, "doubleReward"), "ClipReward"];
    const monitorKwargs = { infoKeywords: ["count"] };
    const env = await started(probe({ length: 1 }), { wrappers, monitorDir, monitorKwargs });
    const { rewards, infos } = await env.step([0, 1, 2]);
    expect([...rewards]).toEqual([0, 1, 1]);
    expect(infos.map((info) => info.episode.reward)).toEqual([0, 2, 4]);
    expect(await env.getAttr("factor", [1])).toEqual([2]);
    expect(readFileSync(join(monitorDir, "2.monitor.csv"), "utf8")).toMatch(/\n4,1,[\d.]+,1\n$/);
  });

  test("a registered id names its module", async () => {
    registerEnv("Counter-v0", { module: "test/support/probe-envs.js", options: { length: 1 } });
    const env = await started("Counter-v0");
    expect(env.envId).toBe("Counter-v0");
    expect((await env.step([0, 0, 0])).dones).toEqual([true, true, true]);
  });
});
