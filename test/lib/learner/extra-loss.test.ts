import { describe, expect, test } from "vitest";
import {
  A2C,
  ACKTR,
  Box,
  DDPG,
  DQN,
  Discrete,
  PPO2,
  SAC,
  TD3,
  exportBytes,
  loadModel,
  makeVecEnv,
  tf,
} from "steady-rl";
import { CPU_ENGINES, ENGINES } from "../../support/engines.js";
import { NUMBER } from "../../support/tasks.js";

/** Counts 0, 1, 2 and ends on 3. The reward is ten times the observation that it leads to. */
class Counter {
  observationSpace = NUMBER;
  count = 0;

  constructor(actionSpace) {
    this.actionSpace = actionSpace;
  }

  reset() {
    return { observation: [(this.count = 0)] };
  }

  step() {
    const count = ++this.count;
    return { observation: [count], reward: 10 * count, terminated: count === 3, truncated: false };
  }

  getState = () => this.count;
  setState = (count) => void (this.count = count);
}

const BOX = new Box({ low: -1, high: 1, shape: [1] });
const SMALL = { seed: 0, normalize: false, engine: CPU_ENGINES[0] };
const REPLAY = {
  learningStarts: 6,
  batchSize: 8,
  bufferSize: 500,
  trainFreq: 1,
  policyKwargs: { netArch: [16] },
};
const ROLLOUT = { nSteps: 6, policyKwargs: { netArch: [16] } };
const MEMORY = { netArch: [16], lstmHiddenSize: 4 };
const CASES = {
  PPO2: [PPO2, "MlpPolicy", BOX, { ...ROLLOUT, batchSize: 4, nEpochs: 2 }],
  "recurrent PPO2": [
    PPO2,
    "MlpLstmPolicy",
    BOX,
    { nSteps: 6, batchSize: 3, nEpochs: 2, policyKwargs: MEMORY },
  ],
  A2C: [A2C, "MlpPolicy", new Discrete(2), ROLLOUT],
  ACKTR: [ACKTR, "MlpPolicy", new Discrete(2), ROLLOUT],
  DQN: [DQN, "MlpPolicy", new Discrete(2), REPLAY],
  "recurrent DQN": [
    DQN,
    "MlpLstmPolicy",
    new Discrete(2),
    { ...REPLAY, sequenceLength: 2, burnIn: 1, policyKwargs: MEMORY },
  ],
  SAC: [SAC, "MlpPolicy", BOX, REPLAY],
  "discrete SAC": [SAC, "MlpPolicy", new Discrete(2), REPLAY],
  TD3: [TD3, "MlpPolicy", BOX, REPLAY],
  DDPG: [DDPG, "MlpPolicy", BOX, REPLAY],
};

const predictNext = ({ features, batch, mean }, net) => {
  const guess = net.dense("probe", tf.concat([features, batch.actions], 1), 1);
  const loss = mean(guess.sub(batch.nextObservations).square());
  return { loss, metrics: { probe: loss } };
};

describe.each(Object.entries(CASES))("%s", (_, [Class, policy, actionSpace, options]) => {
  const makeEnv = () => makeVecEnv(() => new Counter(actionSpace), { nEnvs: 2 });
  const create = async (more) =>
    new Class(policy, await makeEnv(), { ...SMALL, ...options, ...more });
  const metricsOf = async (model, timesteps) => {
    const all = [];
    await model.learn(timesteps, {
      callback: { onUpdate: ({ metrics }) => void all.push({ ...metrics }) },
    });
    return all.filter((metrics) => "extraLoss" in metrics);
  };

  test("sees each row's own reward, return and next observation, also where an episode ends", async () => {
    const extraLoss = ({ features, batch, mean }) => {
      const { observations, nextObservations, rewards, returns } = batch;
      const [now, next] = [observations, nextObservations].map((x) => x.flatten());
      const isLast = tf.cast(next.equal(3), "float32");
      const metrics = {
        stepError: mean(next.sub(now).sub(1).abs()),
        rewardError: mean(rewards.sub(next.mul(10)).abs()),
        lastReturnError: mean(returns.sub(30).abs().mul(isLast)),
        lastShare: mean(isLast),
      };
      return { loss: features.sum().mul(0), metrics };
    };
    const updates = await metricsOf(await create({ extraLoss }), 36);
    const zero = expect.closeTo(0, 4);
    for (const metrics of updates)
      expect(metrics).toMatchObject({ stepError: zero, rewardError: zero, lastReturnError: zero });
    expect(Math.max(...updates.map(({ lastShare }) => lastShare))).toBeGreaterThan(0.1);
  });

  test("trains its own layers and the policy's, and resumes exactly", async () => {
    const given = { extraLoss: predictNext, extraLossLearningRate: 0.03 };
    const whole = await create(given);
    const updates = await metricsOf(whole, 360);
    expect(updates.at(-1).probe).toBeLessThan(updates[0].probe / 2);

    const plain = (await (await create()).learn(360)).getParameters();
    const silent = await (
      await create({ extraLoss: ({ features }) => ({ loss: features.sum().mul(0) }) })
    ).learn(360);
    const [hidden] = Object.keys(plain).filter((name) =>
      /(policy_net|q_net|latent_pi|mu)\.0\.weight$/.test(name),
    );
    expect([...silent.getParameters()[hidden].data]).toEqual(
      [...plain[hidden].data].map((x) => expect.closeTo(x, 3)),
    );
    expect(whole.getParameters()[hidden]).not.toEqual(silent.getParameters()[hidden]);

    const first = await create(given);
    await first.learn(360, { callback: ({ numTimesteps }) => numTimesteps < 100 });
    // It passes through a program that lacks the function.
    const bytes = await (await loadModel(await first.serialize())).serialize();
    const resumed = await Class.load(bytes, { env: await makeEnv(), extraLoss: predictNext });
    expect((await resumed.learn()).getParameters()).toEqual(whole.getParameters());
    expect(Object.keys(whole.getParameters(["extra_loss"]))).toEqual([
      "extra_loss.probe.weight",
      "extra_loss.probe.bias",
    ]);
  });
});

test.each(ENGINES)("its gradient is added to the loss's, on %s", async (engine) => {
  const train = async (extraLoss) => {
    const options = { ...SMALL, engine, nSteps: 3, learningRate: 0.5, maxGradNorm: 1e9, extraLoss };
    const policyKwargs = { netArch: { pi: [1], vf: [] }, activation: "relu", optimizer: "sgd" };
    const model = new A2C("MlpPolicy", new Counter(new Discrete(2)), { ...options, policyKwargs });
    model.setParameters(
      { "mlp_extractor.policy_net.0.weight": { shape: [1, 1], data: [1] } },
      { exactMatch: false },
    );
    return (await model.learn(3)).getParameters();
  };
  const plain = await train(null);
  const added = await train(({ features, mean }, net) => ({
    loss: mean(features.mul(net.parameter("scale", [1], 4))),
  }));
  // The features are 0, 1 and 2, so both gradients are their mean of 1, times the other factor.
  const weight = (parameters) => parameters["mlp_extractor.policy_net.0.weight"].data[0];
  expect(weight(added)).toBeCloseTo(weight(plain) - 0.5 * 4, 5);
  expect(added["extra_loss.scale"].data[0]).toBeCloseTo(4 - 0.5 * 1, 5);
});

describe("a saved model", () => {
  const env = () => new Counter(BOX);
  const save = async (extraLoss) =>
    (await new A2C("MlpPolicy", env(), { ...SMALL, extraLoss }).learn(10)).serialize();

  test("predicts and exports without the function, and asks for it to train", async () => {
    const model = await A2C.load(await save(predictNext), { env: env() });
    expect(model.predict([1]).action).toHaveLength(1);
    expect((await exportBytes(model, { format: "onnx" })).length).toBeGreaterThan(0);
    await expect(model.learn(5)).rejects.toThrow("a function as extraLoss");
    model.setOptions({ extraLoss: predictNext });
    await model.learn(Infinity, { maxEpisodes: 2 });
  });

  test("may drop it, may get one, and refuses one with other layers", async () => {
    const bytes = await save(predictNext);
    await (await A2C.load(bytes, { env: env(), extraLoss: null })).learn(5);
    const other = ({ features }, net) => ({ loss: net.dense("other", features, 1).sum() });
    await expect(A2C.load(bytes, { extraLoss: other })).rejects.toThrow(
      /has the parameters extra_loss.other.*model's has extra_loss.probe/,
    );

    const given = await A2C.load(await save(null), { env: env(), extraLoss: other });
    const before = given.getParameters(["extra_loss"]);
    expect((await given.learn(5)).getParameters(["extra_loss"])).not.toEqual(before);
    expect(() => new A2C("MlpPolicy", env()).setOptions({ extraLoss: other })).toThrow(
      "load(path, { extraLoss })",
    );
  });
});

const OUTSIDE = tf.variable(tf.scalar(1));

test.each([
  [({ features }) => features.sum(), "extraLoss must be returned as { loss }"],
  [({ features }) => ({ loss: features }), "must be a scalar"],
  [({ features }) => ({ loss: features.sum(), metrics: { all: features } }), 'metric "all"'],
  [
    ({ features }) => ({ loss: features.sum(), metrics: { valueLoss: features.sum() } }),
    '"valueLoss"',
  ],
  [({ batch }) => ({ loss: batch.reward.sum() }), 'Did you mean "rewards"'],
  [({ batch }) => ({ loss: batch.rewards.sum() }), "extraLoss depends on neither"],
  [
    ({ features }) => ({ loss: tf.layers.dense({ units: 1 }).apply(features).sum() }),
    "creates a tf.Variable",
  ],
  [({ features }) => ({ loss: features.sum().mul(OUTSIDE) }), "uses a tf.Variable"],
  [3, "needs a function"],
])("a mistake is named (%#)", async (extraLoss, message) => {
  await expect(async () =>
    new A2C("MlpPolicy", new Counter(BOX), { extraLoss }).learn(5),
  ).rejects.toThrow(message);
});
