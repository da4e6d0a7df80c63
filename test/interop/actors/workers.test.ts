// A3C and IMPALA on real threads and processes.
import { existsSync, readFileSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import {
  A2C,
  A3C,
  EnvError,
  IMPALA,
  OptionError,
  TrainingError,
  actorCritic,
  defineAlgorithm,
  loadModel,
  makeVecEnv,
  sharedActors,
  workerOptions,
} from "steady-rl";
import { readCheckpoint } from "../../../lib/storage/index.js";
import { cli, start, startCli } from "../../support/cli.js";
import { temporaryFolder } from "../../support/temporary-folder.js";

const module = new URL("../../support/actor-envs.js", import.meta.url).href;
const SMALL = { seed: 0, threads: 1, envsPerWorker: 2, nSteps: 4, policyKwargs: { netArch: [8] } };

function make(Algorithm, env, options) {
  const model = new Algorithm("MlpPolicy", env, { ...SMALL, nWorkers: 1, ...options });
  onTestFinished(() => model.dispose());
  return model;
}

const faulty = (options) => ({ module, export: "Faulty", options });
const once = () => join(temporaryFolder(), "failed");
const weightsOf = (model) => Object.values(model.getParameters()).flatMap(({ data }) => [...data]);

function isRunning(pid) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

describe.each(Object.entries({ A3C, IMPALA }))("%s", (_, Algorithm) => {
  test("learns from two workers, whose envs can be reached and go on between calls", async () => {
    const closeLog = join(temporaryFolder(), "closed");
    const augment = { module, export: "mirror" };
    const env = {
      source: { module },
      envOptions: { side: 1, offset: 100, closeLog },
      normalize: true,
    };
    const model = make(Algorithm, env, { nWorkers: 2, augment, gamma: 0.5, learningRate: 0.003 });
    await model.getEnv().setAttr("bonus", 0.25, [3]);
    const seeds = new Map();
    const onStep = ({ infos }) => infos.forEach(({ index, seed }) => seeds.set(index, seed));
    const onTrainingStart = async ({ env }) =>
      expect(await env.getAttr("bonus")).toEqual([0, 0, 0, 0.25]);
    await model.learn(4000, { callback: { onTrainingStart, onStep } });
    const workers = await model.getEnv().getAttr("worker");
    let last;
    await model.learn(4000, { callback: { onUpdate: ({ metrics }) => void (last = metrics) } });

    expect(await model.getEnv().getAttr("worker")).toEqual(workers);
    expect([new Set(workers).size, new Set(seeds.values()).size]).toEqual([2, 4]);
    expect(model.numTimesteps).toBe(8000);
    expect(last).toMatchObject({ nUpdates: 1000, workersLost: 0, policyLag: expect.any(Number) });
    expect(model.getEnv().obsRms.mean[1]).toBeCloseTo(101, 1);
    const best = (side) => model.predict([side, 101], { deterministic: true }).action;
    expect([best(-1), best(1)]).toEqual([0, 1]);
    await model.getEnv().close();
    // The env that told its spaces, and the workers' four.
    expect(readFileSync(closeLog, "utf8").trim().split("\n")).toHaveLength(5);
  });

  test.each([
    ["exit", {}, /Worker 0 exited with code 3/],
    ["hang", { rolloutTimeout: 2000 }, /Worker 0 took longer than rolloutTimeout/],
    ["throw", { restart: true }, /Worker 0 failed: .*boom/],
  ])("replaces a worker that fails by %s, and completes", async (fault, options, message) => {
    const model = make(Algorithm, faulty({ fault, once: once() }), options);
    await model.getEnv().setAttr("bonus", 5);
    const seeds = new Set();
    await model.learn(80, { callback: ({ infos }) => void seeds.add(infos[0].seed) });
    expect([model.numTimesteps, model.stopReason, seeds.size]).toEqual([80, "timesteps", 2]);
    expect(model.workerFaults).toEqual([expect.stringMatching(message)]);
    expect(await model.getEnv().getAttr("bonus")).toEqual([5, 5]);
  });

  test("learns nothing from a copy whose action the policy would never take", async () => {
    const model = make(
      Algorithm,
      { module, options: { side: 1 } },
      {
        augment: { module, export: "mirror" },
        ...(Algorithm === IMPALA && { targets: "tdLambda" }),
        policyKwargs: { netArch: [], optimizer: "sgd" },
      },
    );
    model.setParameters(
      { "action_net.bias": { shape: [2], data: [-20, 20] } },
      { exactMatch: false },
    );
    const before = model.getParameters();
    const after = (await model.learn(16)).getParameters();
    expect(after["action_net.weight"]).toEqual(before["action_net.weight"]);
    expect(after["value_net.weight"]).not.toEqual(before["value_net.weight"]);
  });

  test("passes an env's error on, and can learn again", async () => {
    const model = make(Algorithm, faulty({ fault: "throw", once: once() }));
    const error = await model.learn(80).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(EnvError);
    expect(error.message).toContain("boom");
    await model.learn();
    expect(model.numTimesteps).toBe(80);
  });

  test("stops at a loss that is not finite, with good weights", async () => {
    const model = make(Algorithm, faulty({ fault: "huge" }), { normalize: false });
    const error = await model.learn(800).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(TrainingError);
    expect(error.message).toContain("rewards as large as");
    expect(weightsOf(model).every(Number.isFinite)).toBe(true);
  });

  test("refuses a reward that would wreck its statistics", async () => {
    const model = make(Algorithm, faulty({ fault: "huge" }));
    await expect(model.learn(800)).rejects.toThrow("Env 0's reward is 1e+30");
    expect(weightsOf(model).every(Number.isFinite)).toBe(true);
  });

  test("recycles a worker, which is no fault", async () => {
    const model = make(Algorithm, { module }, { recycleEpisodes: 8 });
    const workers = new Set();
    // A worker ends 8 episodes in 3 rollouts.
    await model.learn(48, { callback: ({ infos }) => void workers.add(infos[0].worker) });
    expect([workers.size, model.workerFaults]).toEqual([2, []]);
  });

  test("the command line trains, stops at Ctrl-C, resumes and evaluates", async () => {
    const cwd = temporaryFolder();
    const run = startCli(
      cwd,
      `train --algo ${Algorithm.name} --env ${fileURLToPath(module)} --n-workers 1 --n-envs 4 ` +
        `--normalize --frame-stack 2 --timesteps 100000000 --save-freq 1600 --out run`,
    );
    const saves = join(cwd, "run", "checkpoints");
    await run.until(() => existsSync(saves) && readdirSync(saves).some((f) => f.endsWith(".zip")));
    run.kill("SIGINT");
    expect((await run.ended).stderr).not.toMatch(/\bat .*:\d+/);
    const stopped = await loadModel(join(cwd, "run", "model.zip"));
    expect(stopped.options.envsPerWorker).toBe(4);
    const timesteps = stopped.numTimesteps + 8000;
    expect((await cli(cwd, `train --out run --resume --timesteps ${timesteps}`)).status).toBe(0);
    expect((await loadModel(join(cwd, "run", "model.zip"))).numTimesteps).toBe(timesteps);
    const { stdout } = await cli(
      cwd,
      `eval run --env ${fileURLToPath(module)} --episodes 4 --json`,
    );
    expect(JSON.parse(stdout).episodeLengths).toEqual([3, 3, 3, 3]);
    const logs = readdirSync(join(cwd, "run", "logs"), { recursive: true });
    const csv = join(
      cwd,
      "run",
      "logs",
      logs.find((file) => file.endsWith("progress.csv")),
    );
    expect(readFileSync(csv, "utf8")).toContain("train/policy_lag");
  });
});

test.each(["adam", "amsgrad", "rmsprop"])(
  "one A3C worker takes A2C's steps, with %s",
  async (optimizer) => {
    // A worker's statistics trail the learner's, by however long their messages take.
    const rates = { gaeLambda: 0.9, entCoef: 0.01, learningRate: 0.01 };
    const options = { ...rates, nSteps: 4, seed: 0, normalize: false };
    // With one action allowed, the steps do not depend on who draws the noise.
    const source = { module, export: "Forced" };
    const policyKwargs = { netArch: [8], optimizer };
    const a2c = new A2C("MlpPolicy", await makeVecEnv(source, { nEnvs: 2 }), {
      ...options,
      policyKwargs,
    });
    const a3c = make(A3C, source, { ...options, policyKwargs });
    for (const model of [a2c, a3c]) await model.learn(40);
    expect(weightsOf(a3c)).toEqual(weightsOf(a2c).map((x) => expect.closeTo(x, 5)));
    const optimizerOf = async (model) => {
      const { state } = (await readCheckpoint(await model.serialize())).training.trainer.learner
        .descents.policy;
      return Object.values(state).flatMap((part) => [...part]);
    };
    expect(await optimizerOf(a3c)).toEqual(
      (await optimizerOf(a2c)).map((x) => expect.closeTo(x, 5)),
    );

    const loaded = await A3C.load(await a3c.serialize(), { env: source });
    onTestFinished(() => loaded.dispose());
    a2c.setEnv(await makeVecEnv(source, { nEnvs: 2 }));
    for (const model of [a2c, loaded]) await model.learn(16);
    expect(weightsOf(loaded)).toEqual(weightsOf(a2c).map((x) => expect.closeTo(x, 5)));
  },
);

test("A3C's workers take up parameters and rates that are set between calls", async () => {
  const model = make(A3C, { module }, { frozenParameters: ["value_net"] });
  const first = model.getParameters();
  await model.learn(80);
  expect(model.getParameters()["value_net.weight"]).toEqual(first["value_net.weight"]);
  expect(model.getParameters()).not.toEqual(first);
  model.setParameters(first);
  model.setOptions({ learningRate: 0 });
  expect((await model.learn(80)).getParameters()).toEqual(first);
});

test("sharedActors names a module that does not give the algorithm", async () => {
  expect(() => sharedActors("./mine.js")).toThrow(/given "\.\/mine\.js" but needs the module/);
  const withData = (source) =>
    defineAlgorithm({
      name: "Mine",
      options: workerOptions,
      networks: (setup, options) => ({ policy: actorCritic(setup, options) }),
      data: sharedActors(source),
      update: ({ batch, descend }) =>
        descend("policy", (policy) => ({ loss: policy(batch.input).values.mean() })),
    });
  for (const [source, message] of [
    [{ module: "./absent.js" }, /There is no module .*absent\.js/],
    [{ module, export: "Absent" }, /has no export "Absent"/],
    [{ module, export: "mirror" }, /"mirror" of .*which is a function\. It must be Mine itself/],
    [{ module: "#dist/lib/algorithms/a3c.js", export: "A3C" }, /which is the algorithm A3C/],
  ]) {
    const learning = make(withData(source), "CartPole-v1").learn(8);
    await expect(learning).rejects.toThrow(OptionError);
    await expect(learning).rejects.toThrow(message);
  }
});

test("IMPALA completes when an actor is killed, and its queue stays bounded", async () => {
  const model = make(IMPALA, { module }, { nWorkers: 2, queueSize: 2 });
  const pidsOf = async () => (await model.getEnv().getAttr("worker")).map((id) => parseInt(id));
  let before;
  const onUpdate = async ({ metrics }) => {
    // Each actor may also hold out one that the queue has no room for.
    expect(metrics.queueLength).toBeLessThanOrEqual(4);
    if (metrics.nUpdates !== 10) return;
    before = await pidsOf();
    process.kill(before[0], "SIGKILL");
    await vi.waitUntil(() => model.workerFaults.length > 0, 20_000);
  };
  await model.learn(800, { callback: { onUpdate } });
  expect(model.numTimesteps).toBe(800);
  expect(model.workerFaults).toEqual(["Worker 0 was killed by SIGKILL."]);
  const after = await pidsOf();
  expect(after.map((pid, i) => pid === before[i])).toEqual([false, false, true, true]);
  model.dispose();
  await vi.waitUntil(() => !after.some(isRunning), 20_000);
});

test("a worker that never gets through a rollout is given up", async () => {
  const model = make(A3C, faulty({ fault: "exit", at: 0 }));
  await expect(model.learn(80)).rejects.toThrow(/exited with code 3\. That makes 4 in a row/);
});

test("a program that never calls dispose ends, and leaves no actor", async () => {
  const library = new URL("../../../dist/entries/index.js", import.meta.url).href;
  const script = join(temporaryFolder(), "train.mjs");
  writeFileSync(
    script,
    `import { A3C, IMPALA } from ${JSON.stringify(library)};
     for (const Algorithm of [A3C, IMPALA]) {
       const model = await new Algorithm("MlpPolicy", { module: ${JSON.stringify(module)} }, { nWorkers: 1 }).learn(1);
       console.log(parseInt(await model.getEnv().getAttr("worker", [0])));
     }`,
  );
  const { status, stdout, stderr } = await start(".", process.execPath, [script]).ended;
  expect([status, stderr]).toEqual([0, ""]);
  await vi.waitUntil(() => !stdout.trim().split("\n").map(Number).some(isRunning), 20_000);
});
