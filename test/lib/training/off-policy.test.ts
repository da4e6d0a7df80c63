import { join } from "node:path";
import { describe, expect, test } from "vitest";
import {
  Box,
  DDPG,
  DQN,
  Dict,
  Discrete,
  EvalCallback,
  NormalActionNoise,
  OrnsteinUhlenbeckActionNoise,
  SAC,
  TD3,
  TrainingError,
  linear,
  loadModel,
  makeVecEnv,
} from "steady-rl";
import { openModel } from "../../support/off-policy.js";
import { ENGINES } from "../../support/reference.js";
import { MaskedQuiz, Quiz, Script } from "../../support/tasks.js";
import { temporaryFolder } from "../../support/temporary-folder.js";

const SMALL = { batchSize: 8, learningStarts: 0, policyKwargs: { netArch: [] } };
const UNIT = new Box({ low: -1, high: 1, shape: [1] });
const create = (Class, env, options, policy = "MlpPolicy") =>
  openModel(Class, policy, env, { ...SMALL, ...options }).model;
const mean = (values) => values.reduce((a, b) => a + b) / values.length;

/** Sets the given parameters, and all others to zero. */
function setAll(model, values = {}) {
  const parameters = model.getParameters();
  for (const [name, { data }] of Object.entries(parameters)) data.fill(0).set(values[name] ?? []);
  model.setParameters(parameters);
}

/** The first dotted parts of the names of the parameters that `work` changes. */
async function changedBy(model, work) {
  const before = model.getParameters();
  await work();
  const changed = Object.entries(model.getParameters()).filter(([name, { data }]) =>
    data.some((x, i) => x !== before[name].data[i]),
  );
  return [...new Set(changed.map(([name]) => name.split(".")[0]))];
}

describe("actions", () => {
  const bounds = new Box({ low: 2, high: 10, shape: [1] });

  test.each([SAC, TD3])(
    "%o stores the action 8 of a Box from 2 to 10 as 0.5, before and after learningStarts",
    async (Class) => {
      const env = new Script([{}], bounds);
      const model = create(Class, env, { learningStarts: 20, gradientSteps: 0 });
      const half = [Math.atanh(0.5)];
      setAll(model, {
        "actor.mu.bias": half,
        "actor.mu.0.bias": half,
        "actor.log_std.bias": [-20],
      });
      await model.learn(22);
      [...model.replayBuffer].forEach(({ action, scaledAction }, i) => {
        expect(action[0]).toBeCloseTo(env.actions[i][0], 5);
        expect(scaledAction[0]).toBeCloseTo((env.actions[i][0] - 6) / 4, 6);
      });
      const warmUp = env.actions.slice(0, 20).map(([x]) => x);
      expect([Math.min(...warmUp) < 4, Math.max(...warmUp) > 8]).toEqual([true, true]);
      expect(env.actions[20][0]).toBeCloseTo(8, 5);
      expect(model.replayBuffer.at(20).scaledAction[0]).toBeCloseTo(0.5, 6);
    },
  );

  test("outputs of −1 and 1 reach the env as each element's own bounds", async () => {
    const env = new Script([{}], new Box({ low: [2, 2, -3], high: [10, 10, -3] }));
    const model = create(DDPG, env, { gradientSteps: 0 });
    setAll(model, { "actor.mu.0.bias": [-50, 50, 1] });
    await model.learn(1);
    expect([...env.actions[0]]).toEqual([2, 10, -3]);
    expect([...model.predict([0]).action]).toEqual([2, 10, -3]);
    expect([...model.replayBuffer.at(0).scaledAction]).toEqual([-1, 1, 0]);
  });

  test("Gaussian noise is in units of half the range", async () => {
    const env = new Script([{}], bounds);
    const actionNoise = new NormalActionNoise({ mean: 0.25, sigma: [0.1] });
    const model = create(TD3, env, { gradientSteps: 0, trainFreq: 2000, actionNoise });
    setAll(model);
    await model.learn(2000);
    const actions = env.actions.map(([x]) => x);
    expect(mean(actions)).toBeCloseTo(7, 1);
    expect(Math.sqrt(mean(actions.map((x) => (x - 7) ** 2)))).toBeCloseTo(0.4, 1);
  });

  test("Ornstein-Uhlenbeck noise drifts in each env, and starts again with that env's episode", async () => {
    const scripts = [new Script([{}, { truncated: true }], UNIT), new Script([{}], UNIT)];
    const actionNoise = new OrnsteinUhlenbeckActionNoise({ mean: 1, sigma: 0, theta: 1, dt: 0.5 });
    const model = create(DDPG, await makeVecEnv((i) => scripts[i], { nEnvs: 2 }), {
      gradientSteps: 0,
      actionNoise,
    });
    setAll(model);
    await model.learn(8);
    expect(scripts.map((script) => script.actions.map(([x]) => x))).toEqual([
      [0.5, 0.75, 0.5, 0.75],
      [0.5, 0.75, 0.875, 0.9375],
    ]);
  });

  test.each([
    [-1, "aaaabbbb"],
    [3, "aaabcccd"],
  ])("gSDE with sdeSampleFreq %i holds its noise", async (sdeSampleFreq, pattern) => {
    const env = Object.assign(new Script([{ observation: [1] }], UNIT), {
      reset: () => ({ observation: [1] }),
    });
    await create(SAC, env, { useSde: true, sdeSampleFreq, trainFreq: 4, gradientSteps: 0 }).learn(
      8,
    );
    const actions = env.actions.map(([x]) => x);
    expect(actions.map((x) => "abcdefgh"[[...new Set(actions)].indexOf(x)]).join("")).toBe(pattern);
  });

  test.each([
    ["linear", [0.52, 0.04, 0.04, 0.04]],
    ["exponential", [0.2, 0.04, 0.04, 0.04]],
  ])(
    "a %s ε falls over explorationFraction, and that share of actions is random",
    async (explorationDecay, rates) => {
      const env = new Script([{}], new Discrete(50, { start: 7 }));
      const model = create(DQN, env, {
        explorationDecay,
        explorationFraction: 0.5,
        explorationFinalEps: 0.04,
        trainFreq: 1000,
        gradientSteps: 0,
      });
      setAll(model);
      const logged = [];
      await model.learn(4000, {
        callback: { onUpdate: ({ metrics }) => void logged.push(metrics.explorationRate) },
      });
      expect(logged).toEqual(rates.map((rate) => expect.closeTo(rate, 6)));
      const randomShare = (actions) => mean(actions.map((action) => Number(action !== 7)));
      expect(randomShare(env.actions.slice(0, 100))).toBeGreaterThan(0.8);
      expect(Math.abs(randomShare(env.actions.slice(2000)) - 0.04)).toBeLessThan(0.018);
      const predictions = () => Array.from({ length: 2000 }, () => model.predict([0]).action);
      expect(Math.abs(randomShare(predictions()) - 0.04)).toBeLessThan(0.018);
      model.setOptions({ explorationDecay: "linear", explorationFinalEps: 0 });
      expect(randomShare(predictions())).toBe(0);
    },
  );
});

describe.each(ENGINES)("targets on %s", (engine) => {
  const ONLINE = "q_net.q_net.0.bias";
  const TARGET = "q_net_target.q_net.0.bias";
  const transition = {
    observation: [0],
    action: 1,
    reward: 0,
    nextObservation: [0],
    terminated: false,
  };

  /** The Huber loss of an error above 1 is that error less a half. */
  test.each([
    // The target network's best is 30, its value of the network's best is 20, and Q is 2.
    [{ doubleQ: false }, undefined, 0.5 * 30 - 2],
    [{ doubleQ: true }, undefined, 0.5 * 20 - 2],
    [{ doubleQ: false }, [0, 1, 1], 0.5 * 20 - 2],
    [{ doubleQ: true }, [1, 1, 0], 0.5 * 10 - 2],
  ])("DQN with %o and the next mask %o", async (options, nextActionMask, error) => {
    const model = create(DQN, new Script([{}], new Discrete(3)), {
      ...options,
      engine,
      gamma: 0.5,
      scheduleTimesteps: 9,
      policyKwargs: { netArch: [], dueling: false },
    });
    setAll(model, { [ONLINE]: [1, 2, 3], [TARGET]: [30, 10, 20] });
    model.remember({ ...transition, nextActionMask });
    expect((await model.trainStep()).loss).toBeCloseTo(error - 0.5, 5);
  });

  test("discrete SAC takes the expectation over the allowed actions", async () => {
    const model = create(SAC, new Script([{}], new Discrete(3)), {
      engine,
      gamma: 0.5,
      entCoef: "auto_2",
    });
    setAll(model, {
      "actor.action_net.bias": [0, Math.log(3), 50],
      "critic_target.qf0.0.bias": [4, 9, 1000],
      "critic_target.qf1.0.bias": [5, 8, 1000],
      log_ent_coef: [Math.log(2)],
    });
    model.remember({ ...transition, actionMask: [1, 1, 0], nextActionMask: [1, 1, 0] });
    const entropy = -(0.25 * Math.log(0.25) + 0.75 * Math.log(0.75));
    const target = 0.5 * (0.25 * 4 + 0.75 * 8 + 2 * entropy);
    const { criticLoss, actorLoss, entCoefLoss } = await model.trainStep();
    expect(criticLoss).toBeCloseTo(target ** 2, 3);
    expect(actorLoss).toBeCloseTo(-2 * entropy, 2);
    expect(entCoefLoss).toBeCloseTo(Math.log(2) * (entropy - 0.5 * Math.log(2)), 5);
  });

  test("a recurrent DQN's loss is that of its values when it plays the episode", async () => {
    const steps = [1, -2, 3].map((x, i) => ({
      observation: [x],
      reward: 0.1 * x,
      truncated: i === 2,
    }));
    const opened = openModel(DQN, "MlpLstmPolicy", new Script(steps), {
      ...SMALL,
      engine,
      trainFreq: 3,
      learningRate: 0,
      sequenceLength: 2,
      burnIn: 2,
      prioritizedReplay: true,
      policyKwargs: { netArch: [], lstmHiddenSize: 3 },
    });
    const model = await opened.model.learn(3);
    const { trainer } = opened;
    let state = null;
    const values = [0, 1, -2, 3].map((x) => {
      const options = { state, episodeStart: state === null };
      const { qValues } = model.inspect([x], options);
      ({ state } = model.predict([x], options));
      return qValues;
    });
    const errors = Array.from(model.replayBuffer, ({ action, reward }, i) =>
      Math.abs(reward + 0.99 * Math.max(...values[i + 1]) - values[i][action]),
    );
    const { weights, input } = trainer.sampler.slots;
    const rows = [...weights.data.keys()].filter((row) => weights.data[row] > 0);
    expect(rows.length).toBeGreaterThan(8);
    for (const row of rows) {
      const step = [0, 1, -2].indexOf(input.observations[0].data[row]);
      expect(trainer.sampler.errors.data[row]).toBeCloseTo(errors[step], 5);
    }
  });
});

describe("DQN", () => {
  test("a dueling head adds the value to the centred advantages", () => {
    const model = create(DQN, new Script([{}], new Discrete(3)));
    setAll(model, { "q_net.q_net.0.bias": [1, 2, 6], "q_net.value_net.bias": [10] });
    expect([...model.inspect([0]).qValues]).toEqual([8, 9, 13]);
  });

  test("the target starts as the network, and moves by tau once in each interval of timesteps", async () => {
    const model = create(DQN, await makeVecEnv(() => new Script(), { nEnvs: 3 }), {
      tau: 0.5,
      targetUpdateInterval: 4,
      trainFreq: 2,
      learningRate: 0,
    });
    const bias = (network) => model.getParameters()[`${network}.q_net.0.bias`].data[0];
    expect(bias("q_net_target")).toBe(bias("q_net"));
    setAll(model, { "q_net.q_net.0.bias": [16] });
    const seen = [];
    await model.learn(18, { callback: { onUpdate: () => void seen.push(bias("q_net_target")) } });
    // After 6, 12 and 18 timesteps it has moved 1, 3 and 4 times.
    expect(seen).toEqual([8, 14, 15]);
  });

  test("a truncated episode's last mask reaches the target", async () => {
    const env = new Script([{ truncated: true }], new Discrete(3));
    env.actionMask = () => (env.actions.length === env.resets ? [0, 0, 1] : [1, 1, 0]);
    const { model, sample } = openModel(DQN, "MlpPolicy", env, SMALL);
    await model.learn(4);
    for (const { nextMask } of await sample()) expect(nextMask).toEqual([0, 0, 1]);
  });
});

describe("updates", () => {
  async function updatesOf(options, timesteps, nEnvs = 1) {
    const env = await makeVecEnv(() => new Script([{}, {}, { terminated: true }], UNIT), { nEnvs });
    const seen = [];
    const onUpdate = ({ numTimesteps, metrics }) =>
      void seen.push(`${numTimesteps}:${metrics.nUpdates}`);
    await create(DDPG, env, options).learn(timesteps, { callback: { onUpdate } });
    return seen.join(" ");
  }

  test("trainFreq, gradientSteps and learningStarts set when they come", async () => {
    expect(await updatesOf({ trainFreq: 2, gradientSteps: 3, learningStarts: 4 }, 11, 2)).toBe(
      "8:3 12:6",
    );
    expect(await updatesOf({ trainFreq: [2, "episode"], gradientSteps: -1 }, 7)).toBe("6:6 12:12");
    expect(await updatesOf({ trainFreq: [2, "episode"], gradientSteps: -1 }, 7, 2)).toBe(
      "6:6 12:12",
    );
  });

  test.each([
    [{ actorLearningRate: 0, tau: 0 }, ["critic", "log_ent_coef"]],
    [{ criticLearningRate: linear(0, 0), tau: 0, entCoef: 0.1 }, ["actor"]],
    [{ frozenParameters: ["actor"], targetUpdateInterval: 5 }, ["critic", "log_ent_coef"]],
    [{ targetUpdateInterval: 4 }, ["actor", "critic", "critic_target", "log_ent_coef"]],
  ])("SAC with %o changes %o", async (options, parts) => {
    const model = create(SAC, "Pendulum-v1", options);
    expect(await changedBy(model, () => model.learn(4))).toEqual(parts);
  });

  test.each([
    [DQN, "CnnLstmPolicy", new Discrete(2)],
    [SAC, "MultiInputPolicy", UNIT],
    [TD3, "CnnPolicy", UNIT],
  ])(
    "%o trains the filters of a %s, under prioritized n-step replay",
    async (Class, policy, actionSpace) => {
      const image = new Box({ low: 0, high: 255, shape: [36, 36, 1], dtype: "uint8" });
      const space =
        policy === "MultiInputPolicy" ? new Dict({ image, mode: new Discrete(3) }) : image;
      const recurrent = Class === DQN ? { sequenceLength: 2, burnIn: 1 } : {};
      const policyKwargs = { netArch: [], featuresDim: 16, lstmHiddenSize: 4 };
      const options = {
        ...recurrent,
        policyKwargs,
        prioritizedReplay: true,
        nSteps: 2,
        batchSize: 2,
        bufferSize: 9,
      };
      const model = create(Class, new Quiz(space, actionSpace, () => 1), options, policy);
      const filters = () =>
        Object.entries(model.getParameters()).filter(([name]) =>
          /^(?!\w+_target).*cnn\.0\.weight/.test(name),
        );
      const before = filters();
      await model.learn(4);
      expect(before).toHaveLength(Class === DQN ? 1 : 2);
      filters().forEach((filter, i) => expect(filter).not.toEqual(before[i]));
    },
  );

  test("SAC's fixed entCoef changes during learn, and a learned one takes over after it", async () => {
    const model = create(SAC, "Pendulum-v1", { entCoef: 0.5 });
    const seen = [];
    const onUpdate = ({ metrics }) => {
      seen.push(metrics.entCoef);
      model.setOptions({ entCoef: 0.25 });
      expect(() => model.setOptions({ entCoef: "auto" })).toThrow(/while learn/);
    };
    await model.learn(2, { callback: { onUpdate } });
    expect(seen).toEqual([0.5, 0.25]);
    model.setOptions({ entCoef: "auto" });
    expect(await changedBy(model, () => model.learn(1))).toContain("log_ent_coef");
  });

  test("a loss that overflows stops training, and leaves the last good weights", async () => {
    const model = create(TD3, new Script([{ reward: 1e30 }], UNIT), { prioritizedReplay: true });
    const learning = () => expect(model.learn(4)).rejects.toThrow(TrainingError);
    expect(await changedBy(model, learning)).toEqual([]);
    model.replayBuffer.clear();
    model.setEnv(new Script([{ reward: 1 }], UNIT));
    expect(await changedBy(model, () => model.learn(4))).toContain("critic");
  });

  test("a best model has no buffer, and refills one with its own actions before it trains on", async () => {
    const folder = temporaryFolder();
    const model = create(DQN, new MaskedQuiz(), { learningStarts: 20 });
    await model.learn(40, {
      callback: new EvalCallback(new MaskedQuiz(), { evalFreq: 40, bestModelSavePath: folder }),
    });
    const best = await loadModel(join(folder, "best_model.zip"), { env: new MaskedQuiz() });
    expect(best.replayBuffer.size).toBe(0);
    expect(await changedBy(best, () => best.learn(20))).toEqual([]);
    expect(await changedBy(best, () => best.learn(4))).toEqual(["q_net"]);
  });
});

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
    /DQN's ε.*scheduleTimesteps/,
  ],
  [() => new NormalActionNoise(0, 0.1), /an object of options: sigma/],
])("a mistake is refused (%#)", async (call, message) => {
  await expect(async () => call()).rejects.toThrow(message);
});
