// One measurement of steady-rl, through its public API: node ours.js JOB_AS_JSON. sb3.py is its twin.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { NoiseFrames } from "./noise-frames.js";

const job = JSON.parse(process.argv[2]);
const { workload, seed } = job;

// Counting operations reaches into the engine, which the package does not export.
const steady = await import(job.task === "operations" ? "#build/entries/index.js" : "steady-rl");
steady.registerEnv("noise-84x84x4", () => new NoiseFrames());

const makeEnv = () => steady.makeVecEnv(workload.env, { nEnvs: workload.nEnvs, seed });
const makeModel = (env, options) =>
  new steady.ALGORITHMS[workload.algo](workload.policy, env, {
    normalize: false,
    ...workload.options,
    ...job.options,
    ...options,
    seed,
  });

/** The constructor is timed too, so that compiling counts wherever it happens. */
async function timeTraining(options, learnOptions) {
  const env = await makeEnv();
  const start = performance.now();
  const model = await makeModel(env, options).learn(workload.timesteps, learnOptions);
  const stepsPerSecond = model.numTimesteps / ((performance.now() - start) / 1000);
  const peakMebibytes = process.resourceUsage().maxRSS / 1024;
  if (job.skipsEvaluation) return { stepsPerSecond };
  // Sampled actions, because an untrained network's best guess can balance a pole by luck.
  const evaluation = { nEvalEpisodes: 16, deterministic: false };
  const { meanReward } = await steady.evaluatePolicy(model, env, evaluation);
  return { stepsPerSecond, peakMebibytes, meanReward };
}

const TASKS = {
  train: () => timeTraining(),

  async trainWatched() {
    const tensorboardLog = mkdtempSync(join(tmpdir(), "steady-rl-bench-"));
    const callback = ({ rewards, logger }) => logger.record("custom/reward", rewards[0]);
    try {
      return await timeTraining({ tensorboardLog }, { callback });
    } finally {
      rmSync(tensorboardLog, { recursive: true });
    }
  },

  /** Not timed. The second half of a short run is past any warm-up. */
  async operations() {
    const { countOperations } = await import("./arithmetic.js");
    const counter = countOperations();
    const timesteps = Math.max(workload.timesteps / 100, workload.options.learningStarts ?? 0);
    const model = await makeModel(await makeEnv()).learn(Math.ceil(timesteps));
    const [operations, steps] = [counter.total, model.numTimesteps];
    await model.learn(Math.ceil(timesteps / 2));
    return { perStep: (counter.total - operations) / (model.numTimesteps - steps) };
  },

  async saveAndLoad() {
    const model = await makeModel(await makeEnv()).learn(1);
    const folder = mkdtempSync(join(tmpdir(), "steady-rl-bench-"));
    const start = performance.now();
    for (let i = 0; i < job.calls; i++)
      await steady.loadModel(await model.save(join(folder, "model")));
    const milliseconds = (performance.now() - start) / job.calls;
    rmSync(folder, { recursive: true });
    return { milliseconds };
  },

  async firstUpdate() {
    await makeModel(await makeEnv()).learn(1);
    return { seconds: (Date.now() - job.startedAt) / 1000 };
  },

  async predict() {
    const model = makeModel(await makeEnv());
    const observation = Float32Array.of(0, 0.1, 0, -0.1);
    const run = (calls) => {
      for (let i = 0; i < calls; i++) model.predict(observation, { deterministic: true });
    };
    run(job.calls / 10);
    const start = performance.now();
    run(job.calls);
    return { microseconds: ((performance.now() - start) * 1000) / job.calls };
  },

  async longRun() {
    const model = makeModel(await makeEnv());
    const mebibytes = [];
    for (let tenth = 0; tenth < 10; tenth++) {
      await model.learn(Math.ceil(workload.timesteps / 10));
      mebibytes.push(process.resourceUsage().maxRSS / 1024);
    }
    return { early: mebibytes[0], late: mebibytes[9] };
  },
};

console.log(JSON.stringify(await TASKS[job.task]()));
