// One measurement of our VecEnvs, in a process of its own. The job is the first argument.
import { execFile } from "node:child_process";
import { readFileSync, readdirSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { promisify } from "node:util";
import { Batch, makeVecEnv } from "steady-rl/vec-env";
import { Computing } from "./vec-env-envs.js";

const job = JSON.parse(process.argv[2]);
const module = new URL("./vec-env-envs.js", import.meta.url);
const SOURCES = {
  frames: { module, export: "Frames" },
  computing: { module, export: "Computing", options: { rounds: job.rounds } },
};

/** Calls per second, after as long again to warm up. */
async function rate(call, seconds = job.seconds) {
  let result;
  for (let pass = 0; pass < 2; pass++) {
    const start = performance.now();
    let calls = 0;
    for (let chunk = 1; performance.now() - start < 1000 * seconds; chunk = 1 + (calls >> 6)) {
      for (const end = calls + chunk; calls < end; calls++) await call(calls);
    }
    result = (1000 * calls) / (performance.now() - start);
  }
  return result;
}

async function open() {
  const { env: name, vecEnv, nEnvs, nWorkers } = job;
  const env = await makeVecEnv(SOURCES[name] ?? name, { vecEnv, nEnvs, nWorkers, seed: 0 });
  await env.reset();
  const sample = () => Array.from({ length: nEnvs }, () => env.actionSpace.sample());
  const actions = Array.from({ length: 61 }, () => Batch.from(env.actionSpace, sample()));
  return (t) => env.step(actions[t % actions.length]);
}

/** Seconds of CPU used by every thread of this process and its children. Linux only. */
function cpuSeconds(pid = process.pid) {
  const threads = readdirSync(`/proc/${pid}/task`).map((thread) => `/proc/${pid}/task/${thread}`);
  const read = (path) => readFileSync(path, "utf8").split(" ").filter(Boolean).map(Number);
  const own = threads.map((thread) => read(`${thread}/schedstat`)[0] / 1e9);
  const children = threads.flatMap((thread) => read(`${thread}/children`)).map(cpuSeconds);
  return [...own, ...children].reduce((sum, seconds) => sum + seconds);
}

const TASKS = {
  step: async () => ({ stepsPerSecond: job.nEnvs * (await rate(await open())) }),

  async idle() {
    await rate(await open(), 0.1);
    await setTimeout(300);
    const before = cpuSeconds();
    await setTimeout(1000 * job.seconds);
    return { percent: (100 * (cpuSeconds() - before)) / job.seconds };
  },

  /** The Computing env with no VecEnv around it. */
  async bare() {
    const env = new Computing(job);
    return { stepsPerSecond: await rate(() => env.step(0)) };
  },

  /** What that many independent processes get done together. */
  async busy() {
    const args = [process.argv[1], JSON.stringify({ ...job, task: "bare" })];
    const run = async () => JSON.parse((await promisify(execFile)(process.execPath, args)).stdout);
    const results = await Promise.all(Array.from({ length: job.nWorkers }, run));
    return { stepsPerSecond: results.reduce((sum, result) => sum + result.stepsPerSecond, 0) };
  },
};

console.log(JSON.stringify(await TASKS[job.task]()));
