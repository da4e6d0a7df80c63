import { expect, test } from "vitest";
import { A2C, ACKTR, DQN, PPO2, TRPO, rnd } from "steady-rl";
import SpacesEnv from "../../support/spaces-env.js";
import { Script } from "../../support/tasks.js";

const BRIEF = { nSteps: 8, seed: 0, threads: 1, policyKwargs: { netArch: [4] } };
const intrinsicReward = rnd({ netArch: [4] });

test.each(
  [
    [PPO2, "An image"],
    [PPO2, "MultiBinary"],
    [A2C, "Discrete"],
    [A2C, "MultiDiscrete"],
    [ACKTR, "Tuple"],
    [TRPO, "Dict"],
  ].map(([Class, observations]) => ({ Class, observations })),
)(
  "$Class.name is changed by the bonus alone, observing $observations",
  async ({ Class, observations }) => {
    const policyOf = async (options) => {
      const env = new SpacesEnv({ observations, actions: "Discrete" });
      const model = await new Class("MlpPolicy", env, { ...BRIEF, ...options }).learn(16);
      const parameters = model.getParameters(["action_net", "value_net"]);
      model.dispose();
      return parameters;
    };
    const plain = await policyOf({});
    expect(await policyOf({ intrinsicReward })).not.toEqual(plain);
    expect(await policyOf({ intrinsicReward, intrinsicCoef: 0 })).toEqual(plain);
  },
);

test("episodes are logged with the env's own rewards", async () => {
  const env = new Script([{ reward: 1 }, { reward: 2, observation: [5], terminated: true }]);
  const rewards = [];
  const callback = { onEpisodeEnd: ({ episode }) => void rewards.push(episode.reward) };
  await new PPO2("MlpPolicy", env, { ...BRIEF, intrinsicReward }).learn(16, { callback });
  expect(rewards).toEqual(new Array(8).fill(3));
});

test("a model without it has none of its parts, and cannot be given them later", () => {
  const model = new PPO2("MlpPolicy", "CartPole-v1");
  expect(Object.keys(model.getParameters()).join()).not.toMatch(/rnd/);
  expect(() => model.setOptions({ intrinsicReward })).toThrow(/already built/);
});

test("mistakes are named", () => {
  expect(() => rnd({ featuresDim: 0 })).toThrow(/featuresDim/);
  expect(() => new PPO2("MlpPolicy", "CartPole-v1", { intrinsicReward: rnd })).toThrow(
    /needs rnd\(\)/,
  );
  expect(() => new DQN("MlpPolicy", "CartPole-v1", { intrinsicReward })).toThrow(
    /intrinsicReward.*PPO2/,
  );
});
