import { describe, expect, test } from "vitest";
import { ALGORITHMS, PPO2, SAC, VecFrameStack, makeMultiAgentVecEnv } from "steady-rl";
import { Signalling } from "../../support/worlds.js";

const module = new URL("../../support/worlds.js", import.meta.url);
const lstm = { netArch: [4], core: "lstm", lstmHiddenSize: 4 };
const common = { seed: 3, learningRate: 0.01, policyKwargs: { netArch: [4] } };
const ppo = { ...common, nSteps: 6, batchSize: 8, nEpochs: 2 };
const replay = { ...common, bufferSize: 60, batchSize: 8, learningStarts: 10, trainFreq: 3 };
const selfPlay = { snapshotEvery: 20, window: 3 };

const CASES = {
  PPO2: { algorithm: "ppo", options: ppo, kinds: ["thread", "subproc"] },
  "A2C with an LSTM and self-play": {
    algorithm: "a2c",
    options: { ...common, nSteps: 3, policyKwargs: lstm, selfPlay },
    kinds: ["thread"],
  },
  "PPO2 with gSDE, stacked, with self-play": {
    algorithm: "ppo",
    continuous: true,
    stack: 2,
    options: { ...ppo, useSde: true, selfPlay },
  },
  "DQN with self-play, stacked": {
    algorithm: "dqn",
    stack: 3,
    options: { ...replay, nSteps: 2, selfPlay },
  },
  "DQN with an LSTM": {
    algorithm: "dqn",
    options: { ...replay, sequenceLength: 3, burnIn: 1, policyKwargs: lstm },
  },
  "SAC against random play": {
    algorithm: "sac",
    continuous: true,
    opponent: "random",
    options: { ...replay, gradientSteps: -1 },
  },
};

describe.each(Object.entries(CASES))("%s", (_, { algorithm, options, kinds = [], ...world }) => {
  const { continuous, stack, opponent } = world;
  const Algorithm = ALGORITHMS[algorithm];
  const makeEnv = async (vecEnv = "dummy") => {
    const env = await makeMultiAgentVecEnv(
      { module, options: { continuous } },
      { nEnvs: 3, vecEnv, opponent },
    );
    return stack ? new VecFrameStack(env, stack) : env;
  };
  const outcome = (model) => ({
    parameters: model.getParameters(),
    counts: [model.numTimesteps, model.numEpisodes],
    pool: model.pastSelves.map(({ timesteps, elo }) => [timesteps, elo]),
  });

  test("ends the same from any step, and on any kind of VecEnv", async () => {
    const saves = [];
    let steps = 0;
    const save = async ({ model }) => void saves.push(await model.serialize());
    const onStep = (event) => (++steps % 13 === 0 && saves.length < 3 ? save(event) : undefined);
    const onUpdate = (event) => (saves.length === 3 ? save(event) : undefined);
    const model = new Algorithm("MlpPolicy", await makeEnv(), options);
    const start = model.getParameters();
    const expected = outcome(await model.learn(240, { callback: { onStep, onUpdate } }));
    expect(expected.parameters).not.toEqual(start);
    expect(saves).toHaveLength(4);

    for (const [i, bytes] of saves.entries()) {
      const env = await makeEnv(kinds[i]);
      const resumed = await (await Algorithm.load(bytes, { env })).learn();
      await env.close();
      expect(resumed.lostEpisodes).toBeUndefined();
      expect(outcome(resumed), `save ${i}`).toEqual(expected);
    }
  });

  test("goes on in new episodes, in another number of worlds", async () => {
    const model = new Algorithm("MlpPolicy", await makeEnv(), options);
    await model.learn(240, { callback: () => model.numTimesteps < 50 });
    const bytes = await model.serialize();
    for (const nEnvs of [3, 2]) {
      const env = await makeMultiAgentVecEnv({ module, options: { continuous } }, { nEnvs });
      const resumed = await (await Algorithm.load(bytes, { env, forceReset: true })).learn(40);
      expect(resumed.getParameters()).not.toEqual(model.getParameters());
    }
  });
});

test("the models of two roles, saved together, go on together", async () => {
  const roles = async () => {
    const env = await makeMultiAgentVecEnv(() => new Signalling(), { nEnvs: 2, seed: 1 });
    return [env.role("speaker"), env.role("listener")];
  };
  // Twelve games in each world, which end both models' rollouts.
  const learn = ([speaker, listener]) => Promise.all([speaker.learn(24), listener.learn(48)]);
  const [ofSpeaker, ofListener] = await roles();
  const models = await learn([
    new PPO2("MlpPolicy", ofSpeaker, ppo),
    new SAC("MlpPolicy", ofListener, replay),
  ]);
  const saves = await Promise.all(models.map((model) => model.serialize()));
  await learn(models);

  const envs = await roles();
  const loaded = await learn([
    await PPO2.load(saves[0], { env: envs[0] }),
    await SAC.load(saves[1], { env: envs[1] }),
  ]);
  expect([...models, ...loaded].map((model) => model.lostEpisodes)).toEqual(
    Array(4).fill(undefined),
  );
  expect(loaded.map((one) => one.getParameters())).toEqual(
    models.map((one) => one.getParameters()),
  );
});
