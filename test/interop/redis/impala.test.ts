import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { IMPALA } from "steady-rl";
import { cli, start, startCli } from "../../support/cli.js";
import { freePort } from "../../support/redis-server.js";
import { temporaryFolder } from "../../support/temporary-folder.js";
import {
  RESTARTS,
  WITH_LOG,
  catchWarnings,
  expectNoPassword,
  filesIn,
  startRedis,
  until,
} from "./support.js";

const module = fileURLToPath(new URL("./bandit.js", import.meta.url));
const OPTIONS = {
  nWorkers: 0,
  envsPerWorker: 2,
  nSteps: 5,
  threads: 1,
  seed: 0,
  learningRate: 0.01,
};

/** A server, and a learner that has only workers to play for it. */
async function setUp(...settings: string[]) {
  const redis = await startRedis(...settings);
  const folder = temporaryFolder();
  const model = new IMPALA("MlpPolicy", { module }, OPTIONS);
  onTestFinished(() => model.dispose());
  const steps: { env: string; step: number; reward: number }[] = [];
  const pause = { until: undefined };
  const callback = ({ infos, rewards }) => {
    infos.forEach(({ env, step }, i) => steps.push({ env, step, reward: rewards[i] }));
    return pause.until;
  };
  const listKey = async () => {
    const id = await redis.ask((client) => client.hget("steady-rl:default", "id"));
    return `steady-rl:default:${id}:unrolls`;
  };
  return {
    redis,
    folder,
    model,
    steps,
    listKey,
    warnings: catchWarnings(),
    nEnvsSeen: () => new Set(steps.map(({ env }) => env)).size,
    nQueued: async () => redis.ask(async (client) => client.llen(await listKey())),
    learn: (timesteps: number, options = {}) =>
      model.learn(timesteps, { redis: redis.url, callback, ...options }),
    /** Holds the learner in a hook, until the result is called. */
    hold() {
      let release;
      pause.until = new Promise((resolve) => (release = resolve));
      return () => release((pause.until = undefined));
    },
    worker: (flags = "") =>
      startCli(
        folder,
        `worker --redis ${redis.url} --once --jobs 1 --env ${module} ${flags}`.trim(),
      ),
  };
}

test("a worker plays with ever newer weights, stays between calls, and nothing is left", async () => {
  const { redis, model, steps, learn, worker, nEnvsSeen, warnings } = await setUp();
  const { ended } = worker();
  await learn(500);
  await learn(1000);
  expect([model.numTimesteps, steps.length, nEnvsSeen()]).toEqual([1500, 1500, 2]);
  // A policy that never got new weights would earn about 100.
  expect(steps.slice(-200).filter(({ reward }) => reward === 1).length).toBeGreaterThan(180);
  await expect(model.getEnv().setAttr("level", 2)).rejects.toThrow(/other machines/);
  expectNoPassword(JSON.stringify(model.options));

  model.dispose();
  const { status, stdout, stderr } = await ended;
  expect({ status, stderr, warnings }).toEqual({ status: 0, stderr: "", warnings: [] });
  expect(stdout).toMatch(/Joined IMPALA with 1 actor.*The run is over/s);
  expect(await redis.keys()).toEqual([]);
});

test("training completes and takes no step twice, whatever Redis comes back with", async () => {
  const { redis, model, steps, learn, hold, worker, nEnvsSeen, nQueued } = await setUp(...WITH_LOG);
  const working = worker();
  const learning = learn(1500);
  // More steps than the learner and the list could have held from before.
  const playOn = (from = steps.length) => until(() => steps.length > from + 150);

  for (const [kept, settings] of RESTARTS) {
    await playOn();
    if (kept === "an old snapshot") {
      const release = hold();
      // Once the learner has taken all that it will, the list holds a rollout that it has yet to see.
      await setTimeout(300);
      await until(async () => (await nQueued()) === 1);
      await redis.ask((client) => client.save());
      release();
      await playOn();
    }
    const release = hold();
    await redis.kill();
    expect(steps.length).toBeLessThan(1300);
    release();
    await setTimeout(300);
    await redis.start(...settings);
  }
  await learning;

  expect([model.stopReason, model.numTimesteps, nEnvsSeen()]).toEqual(["timesteps", 1500, 2]);
  expect(new Set(steps.map(({ env, step }) => `${env} ${step}`)).size).toBe(1500);
  model.dispose();
  expect(await working.ended).toMatchObject({
    status: 0,
    stderr: expect.stringMatching(/out of reach/),
  });
});

test("a killed worker's place is taken, the list stays bounded, and rubbish in it is dropped", async () => {
  const { redis, model, steps, learn, hold, worker, nEnvsSeen, nQueued, listKey, warnings } =
    await setUp();
  const killed = worker();
  const release = hold();
  const learning = learn(500);
  await until(async () => steps.length > 0 && (await nQueued()) === 1);
  // Time for a hundred rollouts, were the actor not made to wait.
  await setTimeout(1000);
  expect(await nQueued()).toBe(1);
  killed.kill("SIGKILL");
  await killed.ended;
  await redis.ask(async (client) =>
    client.rpush(await listKey(), "rubbish", Buffer.alloc(4096, 255)),
  );
  release();

  worker();
  await learning;
  expect([model.numTimesteps, nEnvsSeen()]).toEqual([500, 4]);
  expect(warnings).toEqual([
    expect.stringMatching(/dropped.*it has 7 bytes/),
    expect.stringMatching(/dropped.*header is damaged/),
  ]);
});

test("a server that is not there fails learn(), and the model can train without it", async () => {
  const model = new IMPALA("MlpPolicy", { module }, { ...OPTIONS, nWorkers: 1 });
  onTestFinished(() => model.dispose());
  const redis = `redis://127.0.0.1:${await freePort()}`;
  await expect(model.learn(1e6, { redis })).rejects.toThrow(/cannot be reached/);
  expect((await model.learn(20, { redis: undefined })).stopReason).toBe("timesteps");
});

test("a program loads the client late, and exits and tidies up without dispose()", async () => {
  const redis = await startRedis();
  const program = `
    import { IMPALA } from "steady-rl";
    const model = new IMPALA("MlpPolicy", "CartPole-v1", { nWorkers: 0, threads: 1 });
    const { cache } = (await import("node:module")).createRequire(import.meta.url);
    const say = () => console.log(Object.keys(cache).some((path) => /ioredis|bullmq/.test(path)));
    say();
    await model.learn(1e6, { redis: process.argv[1], signal: AbortSignal.timeout(2000) });
    say();`;
  const args = ["--input-type=module", "-e", program, redis.url];
  expect(await start(import.meta.dirname, process.execPath, args).ended).toEqual({
    status: 0,
    stdout: "false\ntrue\n",
    stderr: "",
  });
  expect(await redis.keys()).toEqual([]);
});

test("steady-rl train refuses a worker with another env, and its folder keeps no password", async () => {
  const { redis, folder, worker } = await setUp();
  const flags = `--algo impala --env ${module} --timesteps 320 --n-workers 0 --normalize`;
  const training = cli(folder, `train ${flags} --out run --redis ${redis.url}`);
  const other = await worker(`--env-options={"maxEpisodeSteps":5}`).ended;
  expect(other).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/values of "maxEpisodeSteps"/),
  });
  expect(await worker("--config run/config.json").ended).toMatchObject({ status: 0, stderr: "" });
  const { status, stdout, stderr } = await training;
  expect(status).toBe(0);
  const saved = await IMPALA.load(join(folder, "run", "model.zip"));
  expect(saved.numTimesteps).toBe(320);
  expectNoPassword(stdout, stderr, JSON.stringify(saved.options), ...filesIn(folder));
});
