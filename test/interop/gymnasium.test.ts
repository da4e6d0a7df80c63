import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { EnvError, makeVecEnv } from "steady-rl/vec-env";
import { temporaryFolder } from "../support/temporary-folder.js";
import {
  expectToEnd,
  isAlive,
  openVecEnv,
  rejection,
  script,
  startNode,
} from "../support/vec-envs.js";

const module = new URL("./probe_env.py", import.meta.url);

beforeEach(() => {
  expect(process.env.STEADY_RL_PYTHON, "Set STEADY_RL_PYTHON; see .ci/run.").toBeTruthy();
  vi.stubEnv("PYTHONDONTWRITEBYTECODE", "1");
});
afterEach(() => vi.unstubAllEnvs());

/** What Gymnasium itself gives for these actions, with a reset after each episode. */
function playInPython(id, seed, actions) {
  const code = `
import json, sys, gymnasium as gym, numpy as np
id, seed, actions = json.load(sys.stdin)
env = gym.make(id)
steps = [[env.reset(seed=seed)[0].tolist()]]
for action in actions:
    observation, reward, terminated, truncated, _ = env.step(np.float32(action) if isinstance(action, list) else action)
    if terminated or truncated:
        observation = env.reset()[0]
    steps.append([observation.tolist(), float(reward), bool(terminated), truncated])
print(json.dumps(steps))`;
  const input = JSON.stringify([id, seed, actions]);
  const output = execFileSync(process.env.STEADY_RL_PYTHON, ["-W", "ignore", "-c", code], {
    input,
    encoding: "utf8",
  });
  return JSON.parse(output.trim().split("\n").at(-1));
}

const sampleAll = (env) => Array.from({ length: env.numEnvs }, () => env.actionSpace.sample());

describe.each(["dummy", "subproc", "thread"])("%s", (vecEnv) => {
  test.each(["LunarLander-v3", "Hopper-v5"])("%s gives what it gives in Python", async (id) => {
    const env = await openVecEnv(`gym:${id}`, { vecEnv, nEnvs: 3, nWorkers: 2, seed: 5 });
    const steps: unknown[][] = [[[...(await env.reset()).at(2)]]];
    const played = [];
    for (let t = 0; t < 300; t++) {
      const actions = sampleAll(env);
      const { observations, rewards, terminated, truncated } = await env.step(actions);
      played.push(typeof actions[2] === "number" ? actions[2] : [...actions[2]]);
      steps.push([[...observations.at(2)], rewards[2], terminated[2], truncated[2]]);
    }
    expect(steps.some((step) => step[2])).toBe(true);
    expect(steps).toEqual(playInPython(id, 5 + 2, played));
  });

  test("a user's env has every space, infos, attributes and methods", async () => {
    const env = await openVecEnv({ module }, { vecEnv, nEnvs: 2 });
    await env.reset({ options: { limit: Infinity } });
    expect(env.resetInfos[1]).toEqual({ options: { limit: Infinity } });
    const actions = sampleAll(env).map((action) => ({ ...action, wide: Float64Array.of(2 ** 39) }));
    const { observations, rewards, infos } = await env.step(actions);
    expect([...observations]).toEqual(actions);
    expect([...rewards]).toEqual([0.5, 0.5]);
    expect(infos[1]).toEqual({ nan: NaN, flags: Uint8Array.of(1, 0), text: "é", big: 2 ** 40 });
    expect(await env.envMethod("scale", [Int32Array.of(1, 2), 3], [1])).toEqual([
      Int32Array.of(3, 6),
    ]);
    await expect(env.setAttr("falt", "raise")).rejects.toThrow(/AttributeError/);

    await env.setAttr("fault", "raise", [1]);
    const error = await rejection(env.step(actions));
    expect(error).toBeInstanceOf(EnvError);
    expect(error.message).toBe("Env 1 failed in step(): ValueError: boom");
    expect(error.stack).toMatch(/at step \(.*probe_env.py:\d+\)/);

    const pids = await env.getAttr("pid");
    await env.close();
    expect(pids.filter(isAlive)).toEqual([]);
  });

  test("a Python that exits rejects with its code", async () => {
    const env = await openVecEnv({ module, options: { fault: "exit" } }, { vecEnv });
    await env.reset();
    await expect(env.step(sampleAll(env))).rejects.toThrow(
      /Env 0 .*Python process exited with code 7/,
    );
  });

  test("a script exits without close(), and no Python outlives a killed parent", async () => {
    const code = (fault) =>
      script(`
      const env = await makeVecEnv({ module: "${module}", options: { fault: "${fault}" } }, { vecEnv: "${vecEnv}" });
      await env.reset();
      console.log(await env.getAttr("pid"));
      await env.step([env.actionSpace.sample()]);`);
    const finishing = startNode(code("none"));
    expect(await finishing.ended).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("stepping"),
    });

    const stuck = startNode(code("loop"));
    await new Promise((resolve) =>
      stuck.child.stdout.on("data", (text) => `${text}`.includes("stepping") && resolve(0)),
    );
    stuck.child.kill("SIGKILL");
    await expectToEnd([...(await finishing.firstLine()), ...(await stuck.firstLine())]);
  });
});

test.each(["subproc", "thread"])("a Python that hangs is replaced (%s)", async (vecEnv) => {
  const env = await openVecEnv(
    { module, options: { fault: "loop" } },
    { vecEnv, restart: true, stepTimeout: 2000 },
  );
  await env.reset();
  const pids = await env.getAttr("pid");
  expect((await env.step(sampleAll(env))).infos[0].workerFault).toContain("stepTimeout");
  await expectToEnd(pids);
});

test("an id can name the module that registers it, and its time limit can be replaced", async () => {
  const id = "gym:probe_env:Probe-v0";
  vi.stubEnv("PYTHONPATH", "test/interop");
  for (const [envOptions, length] of [
    [{}, 2],
    [{ maxEpisodeSteps: 3 }, 3],
  ] as const) {
    const env = await openVecEnv(id, { envOptions });
    await env.reset();
    for (let t = 1; t <= length; t++)
      expect((await env.step(sampleAll(env))).truncated).toEqual([t === length]);
  }
});

test("options, masks and frames cross the bridge", async () => {
  const lander = await openVecEnv("gym:LunarLander-v3", {
    nEnvs: 2,
    envOptions: { continuous: true },
  });
  expect(lander.actionSpace.type).toBe("Box");
  await lander.reset();
  const frame = await lander.render();
  expect(frame).toMatchObject({ width: 2 * 600, height: 400 });
  expect(new Set(frame.data).size).toBeGreaterThan(2);

  const masked = await openVecEnv({ module, export: "masked" });
  expect((await masked.reset()).actionMasks).toEqual(Uint8Array.of(0, 1));
});

test("an Atari game runs under the Atari wrapper in a worker", async () => {
  // conda-forge's ale-py needs another Python than its Box2D, and ships the ROM of Tetris alone.
  vi.stubEnv(
    "STEADY_RL_PYTHON",
    process.env.STEADY_RL_ATARI_PYTHON ?? process.env.STEADY_RL_PYTHON,
  );
  const options = {
    vecEnv: "subproc",
    nEnvs: 2,
    seed: 0,
    envOptions: { frameskip: 1 },
    wrappers: ["AtariWrapper"],
  };
  const env = await openVecEnv("gym:ALE/Tetris-v5", options);
  expect(env.observationSpace).toMatchObject({ shape: [84, 84, 1], dtype: "uint8" });
  const first = (await env.reset()).at(0);
  let step;
  do step = await env.step(sampleAll(env));
  while (!step.infos[0].episode);
  expect(step.infos[0].episode.length).toBeGreaterThan(50);
  expect(step.infos[0].terminalObservation).not.toEqual(first);
});

test("what is missing is named, with what to install", async () => {
  await expect(makeVecEnv("gym:LunarLandr-v3")).rejects.toThrow(/Did you mean: `LunarLander`/);

  const bare = temporaryFolder();
  execFileSync(process.env.STEADY_RL_PYTHON, ["-m", "venv", "--without-pip", bare]);
  vi.stubEnv("STEADY_RL_PYTHON", join(bare, "bin", "python"));
  await expect(makeVecEnv("gym:CartPole-v1")).rejects.toThrow(/-m pip install gymnasium/);

  vi.stubEnv("STEADY_RL_PYTHON", "./no-such-python");
  await expect(makeVecEnv("gym:CartPole-v1")).rejects.toThrow(/ENOENT.*set STEADY_RL_PYTHON/);
});

test("a loosely written env works, and its mistakes are named", async () => {
  const module = new URL("./loose_env.py", import.meta.url);
  const env = await openVecEnv({ module });
  expect((await env.reset()).at(0)).toEqual({ grid: Int32Array.of(0, 1, 2, 3), pair: [1, 2] });
  expect(await env.step([{ 0: 1 }])).toMatchObject({
    rewards: Float64Array.of(1),
    infos: [{ $array: { $number: NaN } }],
  });

  for (const [fault, message] of [
    ["long", /has 3 parts, but its space 2/],
    ["key", /lacks the keys \['grid'\]/],
    ["none", /must return \(obs, reward/],
  ]) {
    await env.setAttr("fault", fault);
    await expect(env.reset().then(() => env.step([{ 0: 1 }]))).rejects.toThrow(message);
  }
  await expect(makeVecEnv({ module, export: "duck" })).rejects.toThrow(/not a gymnasium.Env/);
});
