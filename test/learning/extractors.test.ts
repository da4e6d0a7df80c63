import { expect, test } from "vitest";
import {
  A2C,
  Box,
  Discrete,
  PPO2,
  Random,
  evaluatePolicy,
  loadModel,
  makeVecEnv,
  tf,
} from "steady-rl";

/** One quarter of a noisy image is brighter. Naming that corner pays 1. */
class Corners {
  actionSpace = new Discrete(4);
  #random = new Random(0);

  constructor(side) {
    this.side = side;
    this.observationSpace = new Box({ low: 0, high: 255, shape: [side, side, 1], dtype: "uint8" });
  }

  reset({ seed } = {}) {
    if (seed !== undefined) this.#random = new Random(seed);
    const { side } = this;
    this.corner = this.#random.integer(4);
    const cornerOf = (i) =>
      2 * Math.floor((2 * i) / side ** 2) + Math.floor((2 * (i % side)) / side);
    const pixel = (_, i) => this.#random.integer(128) + (cornerOf(i) === this.corner ? 127 : 0);
    return { observation: Uint8Array.from({ length: side ** 2 }, pixel) };
  }

  step(action) {
    const reward = Number(action === this.corner);
    return { ...this.reset(), reward, terminated: true, truncated: false };
  }
}

const { layers } = tf;
const withNoisyLayers = () =>
  tf.sequential({
    layers: [
      layers.conv2d({
        inputShape: [8, 8, 1],
        filters: 4,
        kernelSize: 3,
        kernelInitializer: tf.initializers.heNormal({ seed: 1 }),
      }),
      layers.batchNormalization({ momentum: 0.8 }),
      layers.reLU(),
      layers.dropout({ rate: 0.2 }),
      layers.flatten(),
    ],
  });

test.each([
  ["the Nature CNN", A2C, 36, () => "nature"],
  ["spatial attention", A2C, 44, () => "attention"],
  ["the residual CNN", PPO2, 8, () => "residual"],
  ["a LayersModel with batch norm and dropout", PPO2, 8, withNoisyLayers],
])(
  "%s learns from pixels, and plays as well after loading",
  async (_, Algorithm, side, extractor) => {
    const env = await makeVecEnv(() => new Corners(side), { nEnvs: 16, seed: 0 });
    const pace =
      Algorithm === PPO2
        ? { nSteps: 4, batchSize: 32, nEpochs: 2, learningRate: 2e-3 }
        : { nSteps: 2 };
    const policyKwargs = { extractor: extractor(), netArch: [] };
    if (typeof policyKwargs.extractor === "string") policyKwargs.featuresDim = 32;
    const model = new Algorithm("CnnPolicy", env, {
      ...pace,
      seed: 0,
      threads: 1,
      normalizeAdvantage: true,
      policyKwargs,
    });
    const score = async (player) =>
      (await evaluatePolicy(player, env, { nEvalEpisodes: 64 })).meanReward;
    while (model.numTimesteps < 6000 && (await score(model)) < 1) await model.learn(256);
    // Chance is 0.25.
    expect(await score(await loadModel(await model.serialize()))).toBeGreaterThan(0.9);
  },
);
