// The parts of scaling.js that go through a Redis server, which they start on this machine. They need
// redis-server on the PATH or in STEADY_RL_REDIS_SERVER.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { IMPALA } from "steady-rl";
import { redisServer } from "../test/support/redis-server.js";

const beside = (path) => fileURLToPath(new URL(path, import.meta.url));
const CLI = beside("../dist/cli/main.js");
const WARM_UP_MS = 1000;
const MEASURE_MS = 3000;

const vector = (options) => ({
  module: beside("scaling-envs.js"),
  export: "Waiting",
  options,
});
const FRAMES = { module: beside("noise-frames.js"), export: "NoiseFrames", options: {} };

const LEARNERS = [
  ["4 floats, MLP 64×64", "MlpPolicy", vector({ size: 4 })],
  ["376 floats, MLP 256×256", "MlpPolicy", vector({ size: 376 }), { netArch: [256, 256] }],
  ["4 floats, LSTM 64", "MlpLstmPolicy", vector({ size: 4 }), { lstmHiddenSize: 64 }],
  ["84×84×4 bytes, CNN", "CnnPolicy", FRAMES],
];

/** Trains on `nWorkers` worker commands with one actor each, and measures once all are playing. */
async function measure(redis, { policy = "MlpPolicy", env, nWorkers = 1, ...options }) {
  const flags = [
    "--env",
    env.module,
    "--export",
    env.export,
    "--env-options",
    JSON.stringify(env.options),
  ];
  const args = [CLI, "worker", "--redis", redis.url, "--jobs", "1", "--once", "--quiet", ...flags];
  const workers = Array.from({ length: nWorkers }, () =>
    spawn(process.execPath, args, { stdio: "inherit" }),
  );
  const exits = workers.map((worker) => once(worker, "exit"));
  const model = new IMPALA(policy, env, {
    nWorkers: 0,
    normalize: false,
    threads: 1,
    seed: 0,
    ...options,
  });
  const sample = () => ({
    ms: performance.now(),
    cpu: process.cpuUsage(),
    steps: model.numTimesteps,
  });

  // An env that has ended an episode is playing. One worker is playing by the first update.
  const playing = new Set();
  let allPlayingAt, first, last;
  const callback = {
    onEpisodeEnd: ({ envIndex }) => void playing.add(envIndex),
    onUpdate() {
      if (nWorkers === 1 || playing.size >= nWorkers) allPlayingAt ??= performance.now();
      if (performance.now() - allPlayingAt > WARM_UP_MS) first ??= sample();
      if (performance.now() - first?.ms > MEASURE_MS) last = sample();
      return !last;
    },
  };
  try {
    await model.learn(1e12, { redis: redis.url, callback });
    const steps = last.steps - first.steps;
    const cpuMicroseconds = last.cpu.user + last.cpu.system - first.cpu.user - first.cpu.system;
    return {
      stepsPerSecond: (1000 * steps) / (last.ms - first.ms),
      stepsPerCpuSecond: (1e6 * steps) / cpuMicroseconds,
      ...(await redis.ask(messageSizes)),
    };
  } finally {
    model.dispose();
    for (const worker of workers) worker.kill();
    await Promise.all(exits);
  }
}

async function messageSizes(client) {
  const { id, announcement } = await client.hgetall("steady-rl:default");
  return {
    rolloutBytes: JSON.parse(announcement).details.unrollBytes,
    weightsBytes: await client.hstrlen(`steady-rl:default:${id}:weights`, "weights"),
  };
}

async function withServer(use) {
  const folder = mkdtempSync(join(tmpdir(), "steady-rl-"));
  const redis = await redisServer(folder);
  try {
    await redis.start();
    return await use(redis);
  } finally {
    await redis.kill();
    rmSync(folder, { recursive: true });
  }
}

/** Steps per second on an env that waits 5 ms in each step, one to a worker. */
export async function rateThroughRedis(nWorkers) {
  const run = { env: vector({ ms: 5 }), nWorkers, envsPerWorker: 1 };
  return (await withServer((redis) => measure(redis, run))).stepsPerSecond;
}

/** What a rollout of 8 envs × 20 steps costs the network, and a learner with a core to itself. */
export async function* learnersThroughRedis() {
  for (const [name, policy, env, policyKwargs = {}] of LEARNERS) {
    yield { name, ...(await withServer((redis) => measure(redis, { policy, env, policyKwargs }))) };
  }
}
