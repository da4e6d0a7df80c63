import { ChildProcess } from "node:child_process";
import { describe, expect, test, vi } from "vitest";
import { EnvError, Random, UsageError } from "steady-rl/vec-env";
import { expectToEnd, isAlive, openVecEnv, probe, rejection } from "../../support/vec-envs.js";

const ONES = [1, 1, 1, 1];

test("the one pipe that a child reads and writes at once is overlapped, as Windows needs", async () => {
  const spawn = vi.spyOn(ChildProcess.prototype, "spawn");
  await openVecEnv("CartPole-v1", { vecEnv: "subproc" });
  const kinds = spawn.mock.calls[0][0].stdio.slice(3).map(({ type }) => type);
  expect(kinds).toEqual(["overlapped", "pipe", "pipe"]);
});

describe.each(["subproc", "thread"])("%s", (vecEnv) => {
  /** Envs 0 and 1 share a worker, and so do 2 and 3. Env 1 fails on its third step. */
  async function beforeFault(fault, options = {}) {
    const source = probe({ fault, faultyEnv: 1, faultAt: 3, length: 100 });
    const env = await openVecEnv(source, { vecEnv, nEnvs: 4, nWorkers: 2, seed: 0, ...options });
    await env.reset();
    await env.step(ONES);
    await env.step(ONES);
    return env;
  }

  test("a worker that exits rejects with the code, the env and where it was", async () => {
    const env = await beforeFault("exit");
    const error = await rejection(env.step(ONES));
    expect(error).toBeInstanceOf(EnvError);
    expect(error.envIndex).toBe(1);
    expect(error.message).toContain("env 1 exited with code 7 in step()");
    expect(error.stack).toContain("probe-envs.js");
    await expect(env.reset()).rejects.toThrow("code 7");
  });

  test("an error that nothing in the worker catches reaches the caller", async () => {
    const env = await beforeFault("throw");
    await env.envMethod("failSoon", [], [3]);
    await vi.waitFor(
      () => expect(env.getAttr("index")).rejects.toThrow(/(2 to 3|env [23]).*boom/),
      30_000,
    );
  });

  test.each(["loop", "never"])("stepTimeout names the env that hangs (%s)", async (fault) => {
    const env = await beforeFault(fault, { stepTimeout: 1000 });
    const error = await rejection(env.step(ONES));
    expect(error.message).toMatch(/env 1 .*stepTimeout \(1000 ms\)/);
    expect(error.envIndex).toBe(1);
  });

  test("time that the caller spends elsewhere does not count against stepTimeout", async () => {
    const env = await beforeFault("throw", { stepTimeout: 1000, envOptions: { faultAt: 0 } });
    env.stepAsync(ONES);
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1200);
    expect([...(await env.stepWait()).observations.data]).toEqual([3, 3, 3, 3]);
  });

  test("close() settles though a worker is in an endless loop", async () => {
    const env = await beforeFault("loop");
    const pids = (await env.envMethod("where")).map(({ pid }) => pid);
    const step = rejection(env.step(ONES));
    await env.close();
    expect(await step).toBeInstanceOf(UsageError);
    expect(pids.filter((pid) => pid !== process.pid && isAlive(pid))).toEqual([]);
    await env.close();
  });

  test("close() cancels the calls that wait for their turn", async () => {
    const env = await beforeFault("throw");
    const [first, queued] = [env.getAttr("index"), rejection(env.step(ONES))];
    await env.close();
    expect(await first).toEqual([0, 1, 2, 3]);
    expect(await queued).toBeInstanceOf(UsageError);
  });

  test("data that cannot cross to or from a worker is refused", async () => {
    const env = await beforeFault("function");
    await expect(env.setAttr("bonus", () => 1)).rejects.toThrow(/only plain data/);
    await expect(env.getAttr("add", [3])).rejects.toThrow(/env 3 .*not plain data/);
    await expect(env.step(ONES)).rejects.toThrow(/env 1 .*not plain data/);
  });

  test.each(["throw", "exit", "loop"])(
    "restart truncates a worker's episodes (%s)",
    async (fault) => {
      const env = await beforeFault(fault, {
        restart: true,
        ...(fault === "loop" && { stepTimeout: 1000 }),
      });
      await env.setAttr("bonus", 4, [0]);
      const step = await env.step(ONES);
      expect(step.truncated).toEqual([true, true, false, false]);
      expect(step.terminated).toEqual([false, false, false, false]);
      expect([...step.rewards]).toEqual([0, 0, 1, 1]);
      expect([...step.observations.data]).toEqual([0, 0, 3, 3]);
      expect(step.observations.episodeStarts).toEqual([true, true, false, false]);
      expect(step.infos[0]).toMatchObject({
        terminalObservation: Float32Array.of(2),
        episode: { reward: 2, length: 3 },
        workerFault: expect.stringMatching(/env 1/i),
      });

      const next = await env.step(ONES);
      expect([...next.rewards]).toEqual([5, 1, 1, 1]);
      expect(next.dones).not.toContain(true);
      const seeds = (await env.getAttr("seeds")).flat();
      expect(seeds.every(Number.isInteger)).toBe(true);
      expect(new Set([...seeds, 0, 1]).size).toBe(6);
    },
  );

  test("without autoReset, a restarted worker's envs wait to be reset", async () => {
    const env = await beforeFault("exit", { restart: true, autoReset: false });
    await env.step(ONES);
    const step = await env.step(ONES);
    expect(step.truncated).toEqual([true, true, false, false]);
    expect([...step.observations.data]).toEqual([2, 2, 4, 4]);
    await env.reset({ indices: [0] });
    expect([...(await env.step(ONES)).observations.data]).toEqual([1, 2, 5, 5]);
  });

  test("restart gives up on an env that never gets through a step", async () => {
    const source = probe({ fault: "throw", faultyEnv: 0, faultAt: 1 });
    const env = await openVecEnv(source, { vecEnv, restart: true });
    await env.reset();
    for (let t = 0; t < 3; t++) await env.step([0]);
    await expect(env.step([0])).rejects.toThrow("boom");
  });

  test("recycling replaces the worker and truncates the episodes that it cuts", async () => {
    const options = { vecEnv, nEnvs: 2, nWorkers: 1, recycleEpisodes: 2 };
    const env = await openVecEnv(probe({ lengths: [1, 9] }), options);
    await env.reset();
    await env.step([1, 2]);
    const before = await env.envMethod("where");
    const step = await env.step([1, 2]);
    expect(await env.envMethod("where")).not.toEqual(before);
    expect(step).toMatchObject({ terminated: [true, false], truncated: [false, true] });
    expect([...step.rewards]).toEqual([1, 2]);
    expect(step.infos[1]).toMatchObject({
      count: 2,
      terminalObservation: Float32Array.of(2),
      episode: { reward: 4, length: 2 },
    });
  });

  test("recycling envs that can save themselves changes no result", async () => {
    const runs = [];
    for (const options of [{}, { vecEnv, nWorkers: 1, recycleEpisodes: 3 }]) {
      const env = await openVecEnv("CartPole-v1", { nEnvs: 2, seed: 0, ...options });
      const random = new Random(0);
      const log = [(await env.reset()).data];
      for (let episodes = 0; episodes < 7;) {
        const step = await env.step([random.integer(2), random.integer(2)]);
        log.push(step.observations.data, step.rewards, step.dones, step.infos[0].episode?.length);
        episodes += step.dones.filter(Boolean).length;
      }
      runs.push(log);
    }
    expect(runs[1]).toEqual(runs[0]);
  });
});

test("a killed process rejects with the signal", async () => {
  const source = probe({ fault: "kill", faultyEnv: 1, faultAt: 1 });
  const env = await openVecEnv(source, { vecEnv: "subproc", nEnvs: 2, nWorkers: 2 });
  await env.reset();
  const error = await rejection(env.step([0, 0]));
  expect(error.message).toContain("env 1 was killed by SIGKILL");
  expect(error.envIndex).toBe(1);
});

test("with restart, reset() replaces a process that was killed while idle", async () => {
  const env = await openVecEnv(probe(), { vecEnv: "subproc", restart: true });
  await env.reset();
  const [{ pid }] = await env.envMethod("where");
  const [helper] = await env.envMethod("startHelper");
  process.kill(pid);
  await expectToEnd([pid, helper]);
  expect(await env.getState()).toBeUndefined();
  await env.reset({ seed: 5 });
  expect((await env.getAttr("seeds"))[0].at(-1)).toBe(5);
  expect((await env.step([1])).dones).toEqual([false]);
});
