import { describe, expect, test } from "vitest";
import { Box, CrossQ, DDPG, DQN, Discrete, IQL, PPO2, SAC, TD3, TQC } from "steady-rl";
import {
  DatasetError,
  ExpertDataset,
  OptionError,
  Random,
  SpaceError,
  UsageError,
} from "steady-rl";
import { evaluatePolicy, linear, loadModel, recordExpert } from "steady-rl";
import { openModel } from "../../support/off-policy.js";
import { MaskedQuiz, Quiz } from "../../support/tasks.js";

const KELVIN = new Box({ low: 280, high: 300, shape: [1] });
const WATTS = new Box({ low: 0, high: 2000, shape: [1] });
const best = ([kelvin]) => 1000 + 40 * (290 - kelvin);
const heater = () => new Quiz(KELVIN, WATTS, (seen, [watts]) => -Math.abs(watts - best(seen)));

const SMALL = { normalize: true, batchSize: 32, policyKwargs: { netArch: [16, 16] } };
const open = (Class, env, options) => openModel(Class, "MlpPolicy", env, { ...SMALL, ...options });
const logOf = (control, env = heater(), nEpisodes = 300) =>
  recordExpert(control, env, { nEpisodes, seed: 0 });
const score = async (model, env = heater()) =>
  (await evaluatePolicy(model, env, { nEvalEpisodes: 30, seed: 1 })).meanReward;
/** It gives 200 W too much, and so scores −200. */
const tooWarm = (seen) => [best(seen) + 200];

describe("learnOffline", () => {
  test.each([IQL, TD3, DDPG, SAC, TQC])(
    "%o finds the better actions in a log, without an env",
    async (Class) => {
      const random = new Random(0);
      // Their mean, which a clone would take, is 200 W too much.
      const log = await logOf((seen) => [best(seen) + random.uniform(-200, 600)]);
      const { model } = open(Class, log, { learningRate: 5e-3 });
      await model.learnOffline(log, { gradientSteps: 600 });
      expect(await score(model)).toBeGreaterThan(-100);
      expect(model.numTimesteps).toBe(0);
      await expect(model.learn(1)).rejects.toThrow("without an env");
      model.setEnv(heater());
      expect((await model.learn(8)).numTimesteps).toBe(8);
    },
  );

  test.each([IQL, SAC])(
    "%o prefers a choice that pays to the usual one, under masks",
    async (Class) => {
      const random = new Random(0);
      const log = await logOf(
        (shown) => (shown + (random.uniform() < 0.4 ? 1 : 2)) % 4,
        new MaskedQuiz(),
      );
      const { model } = open(Class, new MaskedQuiz(), { learningRate: 5e-3, normalize: false });
      await model.learnOffline(log, { gradientSteps: 300 });
      expect(await score(model, new MaskedQuiz())).toBe(1);
      await model.learn(8);
    },
  );

  test("a run that is saved at a report goes on exactly, with the one copy of the dataset", async () => {
    const log = await logOf(tooWarm, heater(), 40);
    const { model } = open(TD3, heater());
    let saved;
    const { history, gradientSteps } = await model.learnOffline(log, {
      gradientSteps: 12,
      progressInterval: 5,
      onProgress: async () => (saved ??= await model.serialize()),
    });
    expect([gradientSteps, history.map((each) => each.gradientSteps)]).toEqual([12, [5, 10, 12]]);

    const loaded = await loadModel(saved);
    await loaded.learnOffline(await logOf(tooWarm, heater(), 40), { gradientSteps: 7 });
    expect(loaded.getParameters()).toEqual(model.getParameters());
    expect(loaded.replayBuffer.size).toBe(40);
    loaded.dispose();
  });

  test("it draws only from the dataset, and afterwards half of a batch is newer", async () => {
    const paying = (reward, length) =>
      ExpertDataset.fromEpisodes(
        heater(),
        Array(length).fill({
          observations: [[290]],
          actions: [[0]],
          rewards: [reward],
          terminated: true,
        }),
      );
    const opened = open(SAC, heater(), { normalize: false, learningStarts: 0 });
    const { model } = opened;
    const drawn = () => [...opened.trainer.sampler.slots.rewards.data];
    await model.learnOffline(paying(1, 500), { gradientSteps: 1 });
    await model.learnOffline(paying(2, 500), { gradientSteps: 1 });
    expect(drawn()).toEqual(Array(32).fill(2));

    model.replayBuffer.add([...paying(3, 1).transitions()][0]);
    await model.trainStep();
    expect(drawn().slice(0, 16)).toEqual(Array(16).fill(3));
    expect(new Set(drawn().slice(16))).toEqual(new Set([1, 2]));
  });

  test("onProgress and a signal stop it", async () => {
    const log = await logOf(tooWarm, heater(), 5);
    const { model } = open(IQL, log);
    const stop = new AbortController();
    for (const onProgress of [() => false, () => stop.abort()]) {
      const options = { progressInterval: 3, onProgress, signal: stop.signal };
      expect((await model.learnOffline(log, options)).gradientSteps).toBe(3);
    }
    await expect(model.learnOffline(log, { signal: stop.signal })).rejects.toThrow("aborted");
  });

  const unpaid = () => logOf(tooWarm, new Quiz(KELVIN, WATTS), 5);
  const ofChoices = () => logOf(() => 0, new Quiz(new Discrete(2), new Discrete(2), () => 1), 5);
  test.each([
    ["PPO2 cannot learn from logged transitions", UsageError, { Class: PPO2 }],
    ["bufferSize is 4", OptionError, { options: { bufferSize: 4 } }],
    ["Set targetUpdateInterval to 1", OptionError, { options: { targetUpdateInterval: 9 } }],
    ["5 transitions are 0", DatasetError, { log: unpaid }],
    ["observations", SpaceError, { log: ofChoices }],
    ["nEpochs", OptionError, { given: { nEpochs: 3 } }],
  ])("it refuses: %s", async (message, type, { Class = SAC, options, log, given }) => {
    const { model } = open(Class, heater(), options);
    const dataset = await (log?.() ?? logOf(tooWarm, heater(), 5));
    const error = await model.learnOffline(dataset, given).catch((error) => error);
    expect(error).toBeInstanceOf(type);
    expect(error.message).toContain(message);
  });
});

describe("learn after pretrain", () => {
  test.each([SAC, TD3, DDPG, TQC, IQL])("%o keeps the clone, and improves it", async (Class) => {
    const { model } = open(Class, heater(), { criticWarmup: 300, learningRate: 3e-3 });
    await model.pretrain(await logOf(tooWarm), { nEpochs: 80, learningRate: linear(0.01, 0) });
    const scores = [await score(model)];
    for (let i = 0; i < 8; i++) scores.push(await score(await model.learn(100)));
    // Random play scores about −530.
    expect(Math.min(...scores)).toBeGreaterThan(-220);
    expect(Math.abs(scores[3] - scores[0])).toBeLessThan(0.5);
    expect(scores.at(-1)).toBeGreaterThan(scores[0] + 15);
  });

  test("CrossQ, whose norms go on learning, stays within the radius too", async () => {
    const { model } = open(CrossQ, heater(), { criticWarmup: 0, learningRate: 3e-3 });
    await model.pretrain(await logOf(tooWarm), { nEpochs: 40, learningRate: linear(0.01, 0) });
    const before = await score(model);
    // A twentieth of half the range is 50 W.
    expect(Math.abs((await score(await model.learn(500))) - before)).toBeLessThan(60);
  });

  test.each([SAC, TD3])("%o explores near the clone from its first step", async (Class) => {
    const { model } = open(Class, heater());
    await model.pretrain(await logOf(tooWarm), { nEpochs: 40, learningRate: 0.01 });
    await model.learn(100);
    const offsets = Array.from({ length: 100 }, (_, i) => {
      const { observation, action } = model.replayBuffer.at(i);
      return action[0] - tooWarm(observation)[0];
    });
    // A tenth of half the range is 100 W.
    const deviation = Math.hypot(...offsets) / 10;
    expect(deviation).toBeGreaterThan(60);
    expect(deviation).toBeLessThan(130);
  });

  test.each([
    [SAC, {}],
    [PPO2, { nSteps: 64, learningRate: 1e-12 }],
  ])(
    "observations beyond the log's do not rescale what the clone of %o sees, also after a load",
    async (Class, options) => {
      const { model } = open(Class, heater(), options);
      const narrow = new Quiz(new Box({ low: 288, high: 290, shape: [1] }), WATTS, () => 1);
      await model.pretrain(await logOf(tooWarm, narrow), { learningRate: 0.01 });
      const loaded = await loadModel(await model.serialize(), { env: heater() });
      const act = () => loaded.predict([288], { deterministic: true }).action[0];
      const before = act();
      await loaded.learn(50);
      expect(act()).toBeCloseTo(before, 0);
      loaded.dispose();
    },
  );

  test("a second dataset counts in the statistics as much as the first", async () => {
    const { model } = open(SAC, heater());
    const narrow = new Quiz(new Box({ low: 289.99, high: 290, shape: [1] }), WATTS, () => 1);
    await model.pretrain(await logOf(tooWarm, narrow), { nEpochs: 1 });
    await model.pretrain(await logOf((seen) => [best(seen)]), { learningRate: 0.01 });
    expect(await score(model)).toBeGreaterThan(-30);
  });

  test("weights that are set later are the ones that are kept", async () => {
    const { model } = open(DDPG, heater(), {
      criticWarmup: 0,
      learningStarts: 0,
      anchorRadius: 0.01,
    });
    await model.pretrain(await logOf(tooWarm, heater(), 5));
    await model.learn(5);
    const parameters = model.getParameters();
    parameters["actor.mu.4.bias"].data[0] += 1;
    model.setParameters(parameters);
    const act = () => model.predict([290], { deterministic: true }).action[0];
    const before = act();
    await model.learn(300);
    expect(Math.abs(act() - before)).toBeLessThan(30);
  });

  test("SAC's clone of choices is left room to explore, and DQN's is not held", async () => {
    const quiz = () => new Quiz(new Discrete(2), new Discrete(5), () => 1);
    const log = await logOf((shown) => shown, quiz());
    const [sac, dqn] = [SAC, DQN].map(
      (Class) => open(Class, quiz(), { normalize: false, learningStarts: 0 }).model,
    );
    for (const model of [sac, dqn])
      await model.pretrain(log, { learningRate: 0.03, keepBest: false, nEpochs: 30 });
    // log p + 0.4 H is highest where 1 / p = 0.4 log(4 p / (1 − p)).
    expect(sac.inspect(1).probabilities[1]).toBeCloseTo(0.83, 1);
    const before = dqn.getParameters();
    expect((await dqn.learn(8)).getParameters()).not.toEqual(before);
  });
});
