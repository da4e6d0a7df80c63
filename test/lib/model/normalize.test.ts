import { fileURLToPath } from "node:url";
import { describe, expect, onTestFinished, test } from "vitest";
import * as rl from "steady-rl";

const CART = fileURLToPath(new URL("../../support/units-env.js", import.meta.url));
const NET = { policyKwargs: { netArch: [8] }, seed: 1, threads: 1, normalize: true };
const REPLAY = { ...NET, learningStarts: 16, batchSize: 8 };
const WORKER = { ...NET, nWorkers: 1, envsPerWorker: 2, queueSize: 0, nSteps: 8 };

const CASES = {
  PPO2: { ...NET, nSteps: 16, batchSize: 16, nEpochs: 2 },
  A2C: NET,
  ACKTR: { ...NET, nSteps: 8, coldIter: 2 },
  ACER: { ...NET, nSteps: 8, replayStart: 16 },
  DQN: { ...REPLAY, nSteps: 2 },
  SAC: REPLAY,
  TD3: { ...REPLAY, actionNoise: { type: "normal", sigma: 0.2 } },
  DDPG: REPLAY,
  A3C: WORKER,
  IMPALA: WORKER,
};

async function carts(envOptions = {}, nEnvs = 2) {
  return rl.makeVecEnv({ module: CART }, { nEnvs, envOptions, seed: 0 });
}

async function create(name, units = {}, options = {}, wrap = (env) => env) {
  const envOptions = { ...units, discrete: ["ACER", "DQN"].includes(name) };
  const env = rl[name].takesEnvSource
    ? { source: { module: CART }, envOptions }
    : wrap(await carts(envOptions));
  const model = new rl[name]("MlpPolicy", env, { ...CASES[name], ...options });
  onTestFinished(() => model.dispose());
  return model;
}

const trained = async (...given) => (await create(...given)).learn(128);
const weightsOf = (model) => Object.values(model.getParameters()).flatMap(({ data }) => [...data]);

describe("units do not matter", () => {
  test.each(Object.keys(CASES).filter((name) => !rl[name].takesEnvSource))("%s", async (name) => {
    const plain = weightsOf(await trained(name));
    expect(plain).not.toEqual(weightsOf(await create(name)));
    const units = { observations: 2 ** 20, rewards: 2 ** -20, actions: 2 ** 20 };
    expect(weightsOf(await trained(name, units))).toEqual(plain);
    const inverse = { observations: 2 ** -20, rewards: 2 ** 20, actions: 2 ** -20 };
    expect(weightsOf(await trained(name, inverse))).toEqual(plain);
    const offset = weightsOf(await trained(name, { offset: 1e6 }));
    expect(Math.max(...offset.map((x, i) => Math.abs(x - plain[i])))).toBeLessThan(1e-4);
  });

  // How far the workers run ahead of later updates depends on timing.
  test.each(["A3C", "IMPALA"])("%s, in its first update", async (name) => {
    const first = async (units) => weightsOf(await (await create(name, units)).learn(1));
    const units = { observations: 2 ** 20, rewards: 2 ** -20, actions: 2 ** -20 };
    expect(await first(units)).toEqual(await first({}));
  });

  test.each(["PPO2", "SAC"])(
    "%s under a frame stack, whose blanks have no offset",
    async (name) => {
      const stack = (env) => new rl.VecFrameStack(env, 3);
      const plain = weightsOf(await trained(name, {}, {}, stack));
      const offset = weightsOf(await trained(name, { offset: 1e6 }, {}, stack));
      expect(Math.max(...offset.map((x, i) => Math.abs(x - plain[i])))).toBeLessThan(1e-4);
    },
  );
});
