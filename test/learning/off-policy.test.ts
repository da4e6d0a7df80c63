import { expect, test } from "vitest";
import {
  Box,
  DDPG,
  DQN,
  HerReplayBuffer,
  NormalActionNoise,
  SAC,
  TD3,
  evaluatePolicy,
  makeEnv,
} from "steady-rl";
import BitFlipping from "../support/bit-flipping.js";
import { CueRecall } from "../support/cue-recall.js";
import { MaskedQuiz, Quiz } from "../support/tasks.js";

const COMMON = { seed: 0, threads: 1 };

async function score(model, env, nEvalEpisodes = 100) {
  return (await evaluatePolicy(model, env, { nEvalEpisodes })).meanReward;
}

test("DQN with all its extensions balances the pole", async () => {
  const model = new DQN("MlpPolicy", "CartPole-v1", {
    ...COMMON,
    learningRate: 1e-3,
    targetUpdateInterval: 250,
    prioritizedReplay: true,
    nSteps: 3,
  });
  await model.learn(16_000);
  // A random policy lasts 22 steps.
  expect(await score(model, makeEnv("CartPole-v1"), 20)).toBeGreaterThan(120);
});

test.each([
  ["DDPG", DDPG, { actionNoise: new NormalActionNoise({ sigma: 0.2 }), prioritizedReplay: true }],
  ["TD3", TD3, { actionNoise: new NormalActionNoise({ sigma: 0.2 }) }],
  ["SAC", SAC, { entCoef: "auto_0.1" }],
  ["SAC with gSDE", SAC, { entCoef: "auto_0.1", useSde: true }],
])("%s finds the best action within asymmetric bounds", async (_, Class, options) => {
  const spaces = [
    new Box({ low: -1, high: 1, shape: [1] }),
    new Box({ low: 2, high: 10, shape: [1] }),
  ];
  const quiz = () =>
    new Quiz(...spaces, ([shown], [action]) => -Math.abs(action - (5 + 2 * shown)));
  const model = new Class("MlpPolicy", quiz(), {
    ...COMMON,
    learningRate: 3e-3,
    batchSize: 32,
    policyKwargs: { netArch: [32, 32] },
    ...options,
  });
  await model.learn(2000);
  // The best constant action is off by 1 on average.
  expect(await score(model, quiz())).toBeGreaterThan(-0.3);
});

test.each([DQN, SAC])("%o learns discrete actions under masks", async (Class) => {
  const model = new Class("MlpPolicy", new MaskedQuiz(), {
    ...COMMON,
    learningRate: 1e-2,
    batchSize: 32,
    policyKwargs: { netArch: [16] },
  });
  await model.learn(1000);
  expect(await score(model, new MaskedQuiz())).toBe(1);
});

test("hindsight solves 15-bit flipping, and plain DQN does not", async () => {
  const successRate = async (replayBufferClass) => {
    const model = new DQN("MultiInputPolicy", new BitFlipping({ bits: 15 }), {
      ...COMMON,
      replayBufferClass,
      learningRate: 2e-3,
      gamma: 0.9,
      batchSize: 64,
      targetUpdateInterval: 250,
      explorationInitialEps: 0.2,
      policyKwargs: { netArch: [128] },
    });
    await model.learn(40_000);
    const { episodeRewards } = await evaluatePolicy(model, new BitFlipping({ bits: 15 }), {
      nEvalEpisodes: 100,
    });
    return episodeRewards.filter((reward) => reward > -15).length / 100;
  };
  expect(await successRate(HerReplayBuffer)).toBeGreaterThan(0.9);
  expect(await successRate("ReplayBuffer")).toBeLessThan(0.1);
});

test("a recurrent DQN recalls a cue after ten blank steps, and a feed-forward one guesses", async () => {
  const recalled = async (policy, memory) => {
    const model = new DQN(policy, new CueRecall(), {
      ...COMMON,
      learningRate: 5e-3,
      targetUpdateInterval: 200,
      batchSize: 16,
      trainFreq: 8,
      policyKwargs: { netArch: [], ...memory },
    });
    await model.learn(8000);
    return score(model, new CueRecall(), 200);
  };
  expect(await recalled("MlpLstmPolicy", { lstmHiddenSize: 16 })).toBeGreaterThan(0.95);
  expect(await recalled("MlpPolicy")).toBeLessThan(0.65);
});
