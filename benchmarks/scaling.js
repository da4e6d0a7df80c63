// How A3C and IMPALA scale: node benchmarks/scaling.js [workers] [uneven] [redis-workers]
// [redis-learner]
// Rates are measured once every worker has reported, so they leave start-up out. It is printed too.
import { A3C, IMPALA, PPO2, makeVecEnv } from "steady-rl";
import { learnersThroughRedis, rateThroughRedis } from "./scaling-redis.js";

const SECONDS = Number(process.env.SECONDS_EACH ?? 3);

const module = new URL("./scaling-envs.js", import.meta.url);
const waiting = (options) => ({ module, export: "Waiting", options });
const whole = (x) => Math.round(x).toLocaleString("en");

/** Steps per second between the ends of two updates, once `nWorkers` have been heard from. */
async function measure(model, nWorkers = 1) {
  const heard = new Set();
  const begun = performance.now();
  let first, rate;
  const onStep = ({ firstEnvIndex }) => void heard.add(firstEnvIndex);
  const onUpdate = ({ numTimesteps }) => {
    if (heard.size < nWorkers) return true;
    const time = performance.now();
    first ??= { time, numTimesteps };
    rate = (1000 * (numTimesteps - first.numTimesteps)) / (time - first.time);
    return time - first.time < 1000 * SECONDS;
  };
  await model.learn(Infinity, { callback: { onStep, onUpdate } });
  await model.getEnv().close();
  model.dispose();
  return { rate, startUp: ((first.time - begun) / 1000).toFixed(1) };
}

function judge(ratio, target) {
  if (ratio < target) process.exitCode = 1;
  return `${ratio.toFixed(2)}× (needs ${target}×)`;
}

async function workers() {
  console.log("An env that waits 5 ms in each step, one to a worker:");
  for (const Algorithm of [IMPALA, A3C]) {
    const run = (nWorkers) =>
      measure(
        new Algorithm("MlpPolicy", waiting({ ms: 5 }), {
          nWorkers,
          envsPerWorker: 1,
          normalize: false,
        }),
        nWorkers,
      );
    const [one, eight] = [await run(1), await run(8)];
    console.log(
      `  ${Algorithm.name}: ${whole(one.rate)} steps/s with 1 worker and ${whole(eight.rate)} with 8, ` +
        `${judge(eight.rate / one.rate, 7)}. They start in ${one.startUp} s and ${eight.startUp} s`,
    );
  }
}

async function uneven() {
  console.log("8 envs in 8 processes, whose steps take 1 ms or, one time in ten, 30 ms:");
  const source = waiting({ ms: 1, slowMs: 30, slowShare: 0.1 });
  const envs = await makeVecEnv(source, { nEnvs: 8, vecEnv: "subproc", nWorkers: 8, seed: 0 });
  // One epoch, so that PPO2 too spends next to nothing on learning.
  const ppo = await measure(
    new PPO2("MlpPolicy", envs, { nSteps: 20, batchSize: 160, nEpochs: 1, normalize: false }),
  );
  const impala = await measure(
    new IMPALA("MlpPolicy", source, { nWorkers: 8, envsPerWorker: 1, normalize: false, seed: 0 }),
    8,
  );
  console.log(
    `  PPO2 ${whole(ppo.rate)} steps/s, IMPALA ${whole(impala.rate)}, ${judge(impala.rate / ppo.rate, 2)}`,
  );
}

async function redisWorkers() {
  console.log("An env that waits 5 ms in each step, one to a `steady-rl worker`, through Redis:");
  const [one, eight] = [await rateThroughRedis(1), await rateThroughRedis(8)];
  console.log(
    `  IMPALA: ${whole(one)} steps/s with 1 worker and ${whole(eight)} with 8, ${judge(eight / one, 7)}`,
  );
}

async function redisLearner() {
  console.log("One IMPALA learner on one thread, fed through Redis with 8 envs × 20 steps:");
  for await (const row of learnersThroughRedis()) {
    console.log(
      `  ${row.name}: ${whole(row.rolloutBytes)} bytes in and ${whole(row.weightsBytes)} out for ` +
        `each rollout, ${whole(row.stepsPerCpuSecond)} steps per CPU-second`,
    );
  }
}

const PARTS = {
  workers,
  uneven,
  "redis-workers": redisWorkers,
  "redis-learner": redisLearner,
};
const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS);
const unknown = names.find((name) => !Object.hasOwn(PARTS, name));
if (unknown) {
  console.error(`There is no part "${unknown}". The parts are ${Object.keys(PARTS).join(", ")}.`);
  process.exit(1);
}
for (const name of names) await PARTS[name]();
