import { describe, expect, test } from "vitest";
import { A2C, ACKTR, PPO2, defineAlgorithm } from "steady-rl";
import { gae } from "../../../lib/math/gae.js";
import { ENGINES } from "../../support/engines.js";
import { Script } from "../../support/tasks.js";
import { trainerOf } from "../../support/trainers.js";

test("advantages pass over a step of weight 0", () => {
  const rollout = {
    nSteps: 3,
    nEnvs: 1,
    rewards: Float32Array.of(1, 99, 4),
    values: Float32Array.of(1, 77, 2),
    dones: Uint8Array.of(0, 1, 0),
    weights: Float32Array.of(1, 0, 1),
    lastValues: Float32Array.of(8),
  };
  const [advantages, returns] = [new Float32Array(3), new Float32Array(3)];
  gae(rollout, 0.5, 0.5, advantages, returns);
  // A[2] = 4 + 0.5·8 − 2 = 6      A[0] = (1 + 0.5·2 − 1) + 0.25·6 = 2.5
  expect([...advantages]).toEqual([2.5, 0, 6]);
});

describe.each(ENGINES)("on %s", (engine) => {
  const row = (i) => ({
    observation: Math.sin(i),
    action: i % 2,
    logProb: -0.6 - i / 50,
    value: Math.cos(i),
    reward: i % 3,
  });
  const GARBAGE = { observation: 30, action: 1, logProb: -3, value: 500, reward: -900, weight: 0 };

  async function update(Class, options, rows) {
    const given = {
      ...options,
      gamma: 0.9,
      gaeLambda: 0.8,
      engine,
      nSteps: rows.length,
      normalizeAdvantage: true,
      normalize: false,
    };
    let setWeights = () => rollout.finish(given.gamma, given.gaeLambda);
    const onOpen = (feed) => rows.some((x) => "weight" in x) && (setWeights = feed.weighRows());
    const { learner, rollout, store } = await trainerOf(Class, new Script(), given, { onOpen });
    const { input, actions, oldLogProbs, oldValues } = rollout.slots;
    input.observations[0].data.set(rows.map((x) => x.observation));
    actions.data.set(rows.map((x) => x.action));
    oldLogProbs.data.set(rows.map((x) => x.logProb));
    oldValues.data.set(rows.map((x) => x.value));
    rollout.rewards.set(rows.map((x) => x.reward));
    setWeights(rows.map((x) => x.weight ?? 1));
    return { metrics: { ...(await learner.update()) }, parameters: [...store.values] };
  }

  test.each([
    [
      "PPO2",
      PPO2,
      {
        batchSize: 99,
        nEpochs: 2,
        entCoef: 0.1,
        policyKwargs: { optimizer: "sgd" },
        learningRate: 0.1,
      },
    ],
    ["A2C", A2C, { entCoef: 0.1, policyKwargs: { optimizer: "sgd" }, learningRate: 0.1 }],
    ["ACKTR", ACKTR, { coldIter: 0, vfFisherCoef: 0, policyKwargs: { netArch: [4] } }],
  ])("%s learns and logs as if rows of weight 0 were not there", async (_, Class, options) => {
    const living = [0, 1, 2, 3, 4].map(row);
    const expected = await update(Class, options, living);
    const padded = [GARBAGE, ...living.slice(0, 2), GARBAGE, GARBAGE, ...living.slice(2), GARBAGE];
    const { metrics, parameters } = await update(Class, options, padded);
    const near = (x) => expect.closeTo(x, 4);
    expect(parameters).toEqual(expected.parameters.map(near));
    expect(metrics).toEqual(
      Object.fromEntries(Object.entries(expected.metrics).map(([name, x]) => [name, near(x)])),
    );
    const counted = await update(
      Class,
      options,
      padded.map((x) => ({ ...x, weight: 1 })),
    );
    expect(counted.metrics.valueLoss).toBeGreaterThan(100 * metrics.valueLoss);
  });

  test("a batch in which no row counts changes nothing, and one row is not standardised away to NaN", async () => {
    const options = { policyKwargs: { optimizer: "sgd" } };
    const none = await update(A2C, options, [GARBAGE, GARBAGE]);
    expect(none.metrics).toMatchObject({ loss: 0, gradNorm: 0 });
    expect(
      (await update(A2C, options, [GARBAGE, row(1), GARBAGE])).metrics.gradNorm,
    ).toBeGreaterThan(0);
  });
});

test("setRewards keeps the value of an episode that a time limit cut", async () => {
  let returns;
  const Bonus = defineAlgorithm({
    name: "Bonus",
    options: A2C.optionSchema.properties,
    networks: A2C.definition.networks,
    data: A2C.definition.data,
    update: {
      programs({ compile, slot, data }) {
        const rewards = slot([2]);
        const look = compile(
          ({ batch, write }) => void write(rewards, batch.rewards.add(10)),
          "whole",
        );
        const step = compile(A2C.definition.update).run;
        const before = () => {
          look.run();
          data.setRewards(rewards.data);
          returns = [...data.buffer.slots.returns.data];
        };
        return { before, step };
      },
    },
  });
  const env = new Script([{ reward: 1 }, { reward: 2, observation: [6], truncated: true }]);
  const model = new Bonus("MlpPolicy", env, {
    nSteps: 2,
    gamma: 0.5,
    normalize: false,
    policyKwargs: { netArch: [] },
  });
  model.setParameters({ "value_net.weight": { shape: [1, 1], data: [1] } }, { exactMatch: false });
  await model.learn(2);
  // R[1] = 12 + 0.5·V(6) = 15      R[0] = 11 + 0.5·15
  expect(returns).toEqual([18.5, 15]);
});
