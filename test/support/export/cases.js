// Models that between them use all that an export carries, and recordings of how each plays.
import {
  A2C,
  ACER,
  ACKTR,
  ARS,
  AlphaZero,
  CrossQ,
  DDPG,
  DQN,
  IQL,
  PPO2,
  QRDQN,
  SAC,
  TD3,
  TQC,
  TRPO,
  tf,
} from "steady-rl";
import { GAIL, recordExpert, rnd } from "steady-rl";
import { Box, Dict, Discrete, MultiBinary, MultiDiscrete, Random, Tuple } from "steady-rl";
import { Batch, DummyVecEnv, Entities, VecFrameStack, VecNormalize } from "steady-rl";
import { Turns, takesGames } from "../turns.js";

const choicesOf = ({ leaves }) => leaves.flatMap(({ space }) => space.nvec ?? space.n ?? []);

/** Shows random observations, in episodes of 2 to 6 steps. */
class Shower {
  constructor({ observationSpace, actionSpace, masked }, seed) {
    Object.assign(this, { observationSpace, actionSpace, random: new Random(seed) });
    if (!masked) return;
    this.actionMask = () =>
      choicesOf(actionSpace).flatMap((n) => {
        const sure = this.random.integer(n);
        return Array.from({ length: n }, (_, i) => i === sure || this.random.uniform() < 0.5);
      });
  }

  getState() {
    return { left: this.left, random: this.random.getState() };
  }

  setState({ left, random }) {
    this.left = left;
    this.random.setState(random);
  }

  reset() {
    this.left = 2 + this.random.integer(5);
    return { observation: this.observationSpace.sample(this.random) };
  }

  step() {
    const [observation, reward] = [this.observationSpace.sample(this.random), this.random.normal()];
    return { observation, reward, terminated: --this.left === 0, truncated: false };
  }
}

const vector = (size, low = -2, high = 2, dtype = "float32") =>
  new Box({ low, high, shape: [size], dtype });
const image = (side, channels) =>
  new Box({ low: 0, high: 255, shape: [side, side, channels], dtype: "uint8" });
const torque = new Box({ low: [-0.5, 0], high: [2, 0.7], shape: [2] });
const unclipped = vector(2, -Infinity, Infinity);
const stacked = (n, order) => (env) => new VecFrameStack(env, n, order && { channelsOrder: order });
const normalized = (options) => (env) => new VecNormalize(env, options);

const SMALL = { netArch: [12] };
const ON_POLICY = { nSteps: 8, batchSize: 16, nEpochs: 1 };
const OFF_POLICY = { bufferSize: 64, learningStarts: 8, batchSize: 8 };

const frozen = tf.tensor2d(
  Array.from({ length: 320 }, (_, i) => Math.sin(i * i) / 4),
  [16, 20],
);

function customPolicy({ camera, item, speed }, net) {
  const maps = net.conv2d("conv", camera, { filters: 4, size: 3, padding: "same" });
  const pooled = tf.maxPool(tf.elu(maps), 4, 4, "valid").reshape([-1, 4, 4]);
  const attended = tf.matMul(tf.softmax(tf.matMul(pooled, pooled, false, true)), pooled);
  const code = tf.matMul(attended.reshape([-1, 16]), frozen);
  const embedded = net.embedding("item", net.raw.item, 5, 3).reshape([-1, 3]);
  const joined = tf.concat([code, embedded, item, speed.sin()], 1);
  const hidden = net.layerNorm("norm", net.batchNorm("batch", net.dense("hidden", joined, 12)));
  return { mean: net.dense("mean", net.dropout(hidden, 0.5), 2), value: net.dense("v", hidden, 1) };
}

/** `policy`, `options` and `wrappers` default to a small MlpPolicy of PPO2 on the bare env. */
export const CASES = {
  mlp: { observationSpace: vector(4), actionSpace: new Discrete(3, { start: -1 }) },
  "entities with attention": {
    observationSpace: new Dict({ near: new Entities(vector(3), { max: 4 }), speed: vector(2) }),
    actionSpace: new Discrete(3),
    kwargs: { entityAttention: true, featuresDim: 8 },
  },
  "cnn on stacked frames": {
    policy: "CnnPolicy",
    observationSpace: image(36, 1),
    actionSpace: unclipped,
    kwargs: { featuresDim: 16 },
    wrappers: [stacked(3)],
  },
  "lstm with masks, normalised then stacked": {
    policy: "MlpLstmPolicy",
    observationSpace: vector(3, 90, 110),
    actionSpace: new MultiDiscrete([3, 3, 2]),
    masked: true,
    kwargs: { lstmHiddenSize: 8 },
    wrappers: [normalized({ clipObs: 1.5 }), stacked(3)],
  },
  "stacked, and normalised by the model": {
    observationSpace: vector(3, 90, 110),
    actionSpace: new Discrete(4),
    masked: true,
    wrappers: [stacked(3)],
  },
  custom: {
    policy: customPolicy,
    observationSpace: new Dict({ camera: image(8, 3), item: new Discrete(5), speed: vector(2) }),
    actionSpace: torque,
    kwargs: { netArch: undefined },
  },
  "every space, stacked then normalised": {
    Algorithm: A2C,
    policy: "MultiInputPolicy",
    observationSpace: new Dict({
      price: vector(2, 1e9, 1e9 + 1, "float64"),
      grid: new Box({ low: 0, high: 9, shape: [2, 3], dtype: "int16" }),
      parts: new Tuple([new Discrete(3, { start: 5 }), new MultiDiscrete([2, 3])]),
      flags: new MultiBinary(2),
    }),
    actionSpace: new Dict({
      aim: vector(2, -0.3, 0.1, "float64"),
      gear: vector(1, -3, 3, "int32"),
      keys: new Tuple([new MultiBinary(3), new Discrete(4)]),
    }),
    options: { nSteps: 8 },
    wrappers: [stacked(2, "first"), normalized({ clipObs: Infinity })],
  },
  gsde: {
    observationSpace: vector(3),
    actionSpace: torque,
    options: { ...ON_POLICY, useSde: true },
  },
  dqn: {
    Algorithm: DQN,
    observationSpace: new Discrete(9),
    actionSpace: new Discrete(4),
    options: { ...OFF_POLICY, explorationFinalEps: 0.4 },
  },
  rainbow: {
    Algorithm: QRDQN,
    observationSpace: vector(3),
    actionSpace: new Discrete(4),
    masked: true,
    options: OFF_POLICY,
    kwargs: { nQuantiles: 5, dueling: true, noisy: true },
  },
  sac: { Algorithm: SAC, observationSpace: vector(3), actionSpace: torque, options: OFF_POLICY },
  td3: { Algorithm: TD3, observationSpace: vector(3), actionSpace: torque, options: OFF_POLICY },
};

/** Too slow for the unit tests, and they add no logic of the runtime's. */
export const MORE_CASES = {
  ddpg: { ...CASES.td3, Algorithm: DDPG },
  qrdqn: { ...CASES.dqn, Algorithm: QRDQN, kwargs: { nQuantiles: 5 } },
  "noisy dqn": { ...CASES.dqn, options: OFF_POLICY, kwargs: { noisy: true } },
  tqc: { ...CASES.sac, Algorithm: TQC },
  crossq: { ...CASES.sac, Algorithm: CrossQ, kwargs: { batchNormMomentum: 0.5 } },
  iql: { ...CASES.sac, Algorithm: IQL },
  "discrete iql": { ...CASES.dqn, Algorithm: IQL, options: OFF_POLICY },
  "discrete sac": { ...CASES.dqn, Algorithm: SAC, options: OFF_POLICY },
  "recurrent dqn": {
    ...CASES.dqn,
    policy: "MlpLnLstmPolicy",
    masked: true,
    kwargs: { lstmHiddenSize: 8 },
  },
  acer: { ...CASES.mlp, Algorithm: ACER, options: { nSteps: 4, bufferSize: 64, replayStart: 16 } },
  ars: { ...CASES.sac, Algorithm: ARS, options: { nDelta: 1 } },
  acktr: { ...CASES.sac, Algorithm: ACKTR, options: { nSteps: 4 } },
  "gail with curiosity": {
    ...CASES.sac,
    Algorithm: GAIL,
    options: { ...ON_POLICY, intrinsicReward: rnd() },
  },
  trpo: { ...CASES.sac, Algorithm: TRPO, options: { nSteps: 4 } },
  "alphazero on a board": {
    Algorithm: AlphaZero,
    policy: "CnnPolicy",
    observationSpace: new Box({ low: 0, high: 1, shape: [3, 4, 2] }),
    actionSpace: new Discrete(4),
    masked: true,
    options: { simulations: 4, trainFreq: 16, batchSize: 16 },
    kwargs: { featuresDim: 16 },
  },
  "attention cnn with an lstm": {
    policy: "CnnLstmPolicy",
    observationSpace: image(44, 2),
    actionSpace: unclipped,
    kwargs: { extractor: "attention", featuresDim: 16, lstmHiddenSize: 8 },
  },
  "residual cnn": {
    policy: "CnnPolicy",
    observationSpace: image(9, 2),
    actionSpace: unclipped,
    kwargs: { extractor: "residual", featuresDim: 16 },
  },
};

function bareEnv(spec, nEnvs, seed = 0) {
  return new DummyVecEnv(Array.from({ length: nEnvs }, (_, i) => () => new Shower(spec, seed + i)));
}

/** A model for a case. Only training tells a model that it has masks, so those are always trained. */
export async function makeModel(spec, { trains = false } = {}) {
  const { Algorithm = PPO2, policy = "MlpPolicy", options = ON_POLICY, wrappers = [] } = spec;
  const bare = takesGames(Algorithm) ? new Turns(new Shower(spec, 0)) : bareEnv(spec, 2);
  const env = wrappers.reduce((inner, wrap) => wrap(inner), bare);
  const policyKwargs = { ...SMALL, ...spec.kwargs };
  const model = new Algorithm(policy, env, { ...options, policyKwargs, seed: 0, threads: 1 });
  if (Algorithm === GAIL) {
    const expertDataset = await recordExpert(model, bareEnv(spec, 2), { nEpisodes: 4 });
    model.setOptions({ expertDataset });
  }
  if (trains || spec.masked) await model.learn(32);
  else {
    await env.reset();
    for (let i = 0; i < 8; i++) await env.step(new Batch(spec.actionSpace, 2));
  }

  // So short a training leaves the last layer near zero, where every action would look alike.
  const parameters = model.getParameters();
  const random = new Random(1);
  for (const [name, { shape, data }] of Object.entries(parameters)) {
    if (shape.length !== 2 || !name.includes("weight")) continue;
    data.forEach((value, i) => (data[i] = value + (2 * random.normal()) / Math.sqrt(shape[0])));
  }
  model.setParameters(parameters);
  return model;
}

/** Plain data: for each step, the bare envs' observations and what the model's own agent did. */
export async function record(model, spec, { nEnvs, steps = 8, options = { deterministic: true } }) {
  const env = bareEnv(spec, nEnvs, 100);
  const agent = model.agent(options);
  const recorded = [];
  for (let observations = await env.reset(); recorded.length < steps;) {
    const actions = agent.act(observations);
    recorded.push({
      observations: observations.columns.map((column) => Array.from(column)),
      starts: observations.episodeStarts,
      masks: observations.actionMasks && Array.from(observations.actionMasks),
      actions: actions.columns.map((column) => Array.from(column)),
    });
    ({ observations } = await env.step(actions));
  }
  return { options, steps: recorded };
}
