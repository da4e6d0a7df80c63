import { expect, test } from "vitest";
import { DDPG, DQN, NormalActionNoise, SAC, TD3 } from "steady-rl";

test.each([
  [() => new SAC("MlpPolicy", "CartPole-v1", { useSde: true }), /useSde needs continuous/],
  [
    () => new SAC("MlpPolicy", "CartPole-v1", { actionNoise: { type: "normal", sigma: 1 } }),
    /continuous/,
  ],
  [() => new SAC("MlpPolicy", "Pendulum-v1", { entCoef: "auto_x" }), /followed by a number/],
  [
    () => new TD3("MlpPolicy", "Pendulum-v1", { actionNoise: { type: "normal", sigma: [1, 1] } }),
    /2 values for sigma/,
  ],
  [() => new DDPG("MlpPolicy", "Pendulum-v1", { actor_lr: 1 }), /Use "actorLearningRate"/],
  [() => new DQN("MlpPolicy", "CartPole-v1", { trainFreq: [1, "episodes"] }), /"episode"/],
  [
    () =>
      new DQN("MlpPolicy", "CartPole-v1", {
        explorationDecay: "exponential",
        explorationFinalEps: 0,
      }),
    /above 0/,
  ],
  [
    () => new DQN("MlpPolicy", "CartPole-v1").learn(Infinity, { maxEpisodes: 1 }),
    /exploration rate ε.*scheduleTimesteps/,
  ],
  [
    () => new DQN("MlpPolicy", "CartPole-v1", { replayBufferKwargs: { nSampledGoal: 4 } }),
    /needs replayBufferClass: "HerReplayBuffer"/,
  ],
  [
    () =>
      new DQN("MlpPolicy", "CartPole-v1").setOptions({ replayBufferKwargs: { nSampledGoal: 2 } }),
    /needs replayBufferClass: "HerReplayBuffer"/,
  ],
  [
    () =>
      new DQN("MlpPolicy", "CartPole-v1", {
        replayBufferClass: "ReplayBuffer",
        replayBufferKwargs: { nSampledGoal: 2 },
      }),
    /needs replayBufferClass: "HerReplayBuffer"/,
  ],
  [() => new NormalActionNoise(0, 0.1), /an object of options: sigma/],
])("a mistake is refused (%#)", async (call, message) => {
  await expect(async () => call()).rejects.toThrow(message);
});

test("a model's whole options, with their unused hindsight defaults, make another", () => {
  const { options } = new DQN("MlpPolicy", "CartPole-v1", { bufferSize: 10 });
  expect(new DQN("MlpPolicy", "CartPole-v1", options).options).toEqual(options);
});
