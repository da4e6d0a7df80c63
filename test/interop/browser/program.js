/* global Worker */
// What a site would do with steady-rl. It runs in a page and in a worker, and posts what it found.
import {
  A3C,
  Box,
  Discrete,
  EvalCallback,
  PPO2,
  SAC,
  VecNormalize,
  evaluatePolicy,
  exportBytes,
  loadModel,
  makeMultiAgentVecEnv,
  makeVecEnv,
  tf,
  tune,
} from "steady-rl";
import * as steady from "steady-rl";
import { loadAgent } from "steady-rl/runtime";
import { Box as SameBox } from "steady-rl/vec-env";
import { ownAlgorithm } from "./own-algorithm.js";

/** The state of a helper thread that waits for work. */
const IDLE = -2;

/** Pays for an action near half of the observation. */
class Aim {
  observationSpace = new Box({ low: -1, high: 1, shape: [1] });
  actionSpace = new Box({ low: -1, high: 1, shape: [1] });
  #target = 0;
  reset = () => ({ observation: [(this.#target = Math.sin(7 * this.#target + 1))] });
  step = ([action]) => ({
    observation: [0],
    reward: -Math.abs(action - this.#target / 2),
    terminated: true,
    truncated: false,
  });
}

const messageOf = (call) =>
  Promise.resolve()
    .then(call)
    .then(
      () => "no error",
      (error) => `${error.name}: ${error.message}`,
    );

async function trainPpo() {
  const env = new VecNormalize(await makeVecEnv("CartPole-v1", { nEnvs: 8, seed: 0 }));
  const model = new PPO2("MlpPolicy", env, { seed: 0, nSteps: 128, verbose: 1 });
  const callback = new EvalCallback("CartPole-v1", { evalFreq: 10_000 });
  let turns = 0;
  const timer = setInterval(() => turns++, 1);
  await model.learn(30_000, { callback });
  clearInterval(timer);
  const bytes = await model.serialize();
  const loaded = await loadModel(bytes);
  const agent = await loadAgent(await exportBytes(model, { format: "web" }));
  const observations = [-0.1, -0.05, 0.05, 0.1].map((lean) => [0, 0, lean, 10 * lean]);
  const actionsOf = (one) =>
    observations.map((x) => one.predict(x, { deterministic: true }).action);
  return {
    turns,
    bytes: Array.from(bytes),
    reward: (await evaluatePolicy(loaded, "CartPole-v1")).meanReward,
    actions: [actionsOf(model), actionsOf(loaded), observations.map((x) => agent.act(x))],
  };
}

async function trainSac() {
  const options = { seed: 0, batchSize: 64, learningRate: 0.003, policyKwargs: { netArch: [32] } };
  const model = await new SAC("MlpPolicy", new Aim(), options).learn(2000);
  const loaded = await SAC.load(await model.serialize(), { env: new Aim() });
  await loaded.learn(100);
  const { meanReward } = await evaluatePolicy(loaded, new Aim());
  return { timesteps: loaded.numTimesteps, reward: meanReward };
}

/** Self-play in a game of turns, and an algorithm of the site's own. */
async function trainGame() {
  const game = () => makeMultiAgentVecEnv("TicTacToe-v0", { nEnvs: 4, seed: 0 });
  const model = await new PPO2("MlpPolicy", await game(), { nSteps: 32, selfPlay: true }).learn(
    512,
  );
  const own = await new (ownAlgorithm(steady))("MlpPolicy", "CartPole-v1").learn(256);
  return [(await loadModel(await model.serialize())).numEpisodes > 50, own.numTimesteps >= 256];
}

async function trainLayers() {
  const layers = [tf.layers.dense({ units: 8, activation: "tanh", inputShape: [4] })];
  const policyKwargs = { extractor: tf.sequential({ layers }) };
  const model = new PPO2("MlpPolicy", "CartPole-v1", { nSteps: 64, policyKwargs });
  return (await model.learn(64)).numTimesteps;
}

/** Trains a network that is worth sharing out, and sees whether helpers got ready for work. */
async function trainOnThreads() {
  const mailboxes = [];
  const { postMessage } = Worker.prototype;
  Worker.prototype.postMessage = function (message) {
    if (message instanceof Int32Array) mailboxes.push(message);
    postMessage.call(this, message);
  };
  const options = {
    seed: 0,
    nSteps: 256,
    batchSize: 256,
    nEpochs: 4,
    policyKwargs: { netArch: [128, 128] },
  };
  const [shared, alone] = [2, 1].map(
    (threads) => new PPO2("MlpPolicy", "CartPole-v1", { ...options, threads }),
  );
  const hasHelper = () => mailboxes.some(([state]) => state === IDLE);
  do await shared.learn(1024);
  while (mailboxes.length > 0 && !hasHelper());
  const wasHelped = hasHelper();
  await shared.learn(2048);
  await alone.learn(shared.numTimesteps);
  const [a, b] = [shared, alone].map((model) => JSON.stringify(model.getParameters()));
  return { wasHelped, isSame: a === b };
}

/** How far an update on WebGPU ends from the same one on wasm. */
async function trainOnGpu() {
  if (!(await navigator.gpu?.requestAdapter())) return undefined;
  const weights = [];
  for (const engine of ["webgpu", "wasm"]) {
    const options = {
      engine,
      seed: 0,
      nSteps: 16,
      batchSize: 16,
      nEpochs: 1,
      policyKwargs: { netArch: [8] },
    };
    const model = await new PPO2("MlpPolicy", "CartPole-v1", options).learn(16);
    weights.push(Object.values(model.getParameters()).flatMap(({ data }) => [...data]));
  }
  return Math.max(...weights[0].map((weight, i) => Math.abs(weight - weights[1][i])));
}

async function misuse() {
  const model = (options) => new PPO2("MlpPolicy", "CartPole-v1", { nSteps: 64, ...options });
  const calls = {
    save: () => model().save("model"),
    load: () => loadModel("model.zip"),
    logs: () => model({ logDir: "runs" }).learn(1),
    bar: () => model().learn(1, { progressBar: true }),
    native: () => model({ engine: "native" }).learn(1),
    workers: () => makeVecEnv("CartPole-v1", { vecEnv: "thread" }),
    python: () => makeVecEnv("gym:CartPole-v1"),
    module: () => makeVecEnv({ module: "./env.js" }),
    actors: () => new A3C("MlpPolicy", "CartPole-v1").learn(1),
    tune: () => tune({}),
  };
  const messages = {};
  for (const [name, call] of Object.entries(calls)) messages[name] = await messageOf(call);
  return messages;
}

export async function run() {
  return {
    sharesSpaces: SameBox === Box && new Discrete(2).contains(1),
    isIsolated: globalThis.crossOriginIsolated,
    ppo: await trainPpo(),
    sac: await trainSac(),
    game: await trainGame(),
    layers: await trainLayers(),
    gpuError: await trainOnGpu(),
    threads: await trainOnThreads(),
    messages: await misuse(),
  };
}
