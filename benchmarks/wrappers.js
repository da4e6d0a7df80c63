// Microseconds per step of a whole VecEnv, bare and under each wrapper: node benchmarks/wrappers.js
import { Box, Discrete, VecFrameStack, VecNormalize, makeVecEnv } from "steady-rl/vec-env";

const ROUNDS = 5;
const ROUND_MS = 40;

/** An env that costs nothing, and ends after 200 steps. */
function constant(shape, dtype) {
  const observationSpace = new Box({ low: 0, high: 255, shape, dtype });
  const observation = observationSpace.sample();
  return () => {
    let steps = 0;
    return {
      observationSpace,
      actionSpace: new Discrete(2),
      reset: () => ({ observation }),
      step: () => ({ observation, reward: 1, terminated: ++steps % 200 === 0, truncated: false }),
    };
  };
}

const CASES = [
  ["CartPole", "CartPole-v1", 1],
  ["CartPole", "CartPole-v1", 8],
  ["CartPole", "CartPole-v1", 1024],
  ["376 floats", constant([376], "float32"), 8],
  ["84×84×1", constant([84, 84, 1], "uint8"), 8],
  ["84×84×4", constant([84, 84, 4], "uint8"), 8],
  ["210×160×3", constant([210, 160, 3], "uint8"), 1, ["WarpFrame"]],
];

const WRAPPERS = {
  bare: (env) => env,
  VecNormalize: (env) => new VecNormalize(env),
  "VecFrameStack(4)": (env) => new VecFrameStack(env, 4),
  both: (env) => new VecFrameStack(new VecNormalize(env), 4),
};

async function microsecondsPerStep(env) {
  const actions = [0, 1].map((action) => Array(env.numEnvs).fill(action));
  const rounds = [];
  await env.reset();
  for (let round = 0; round < ROUNDS; round++) {
    const start = performance.now();
    let steps = 0;
    while (performance.now() - start < ROUND_MS) {
      for (let i = 0; i < 10; i++) await env.step(actions[steps++ % 2]);
    }
    rounds.push((1000 * (performance.now() - start)) / steps);
  }
  return Number(rounds.sort((a, b) => a - b)[ROUNDS >> 1].toPrecision(3));
}

const table = {};
for (const [name, source, nEnvs, wrappers = []] of CASES) {
  const row = (table[[`${nEnvs} × ${name}`, ...wrappers].join(", ")] = {});
  for (const [wrapper, wrap] of Object.entries(WRAPPERS)) {
    row[wrapper] = await microsecondsPerStep(wrap(await makeVecEnv(source, { nEnvs, wrappers })));
  }
}
console.table(table);
