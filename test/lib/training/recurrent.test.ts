import { describe, expect, test } from "vitest";
import { A2C, DummyVecEnv, PPO2 } from "steady-rl";
import { cutSequences } from "../../../lib/buffers/sequences.js";
import { Minibatches } from "../../../lib/data/rollout/minibatches.js";
import { MaskedCueRecall } from "../../support/cue-recall.js";
import { ENGINES, openEngine } from "../../support/engines.js";
import { expectNear } from "../../support/reference.js";
import { Script } from "../../support/tasks.js";
import { trainerOf } from "../../support/trainers.js";

const SMALL = { core: "lstm", lstmHiddenSize: 4, netArch: [], orthoInit: false };

/** Shows 1, 2, 3, … times `scale`, and ends each episode after `length` steps. */
function counting(length, scale = 1, end = { terminated: true }) {
  const steps = Array.from({ length }, (_, i) => ({ observation: [scale * (i + 1)], reward: 1 }));
  Object.assign(steps.at(-1), end);
  return new Script(steps);
}

async function start(Class, envs, options) {
  const env = new DummyVecEnv(envs.map((one) => () => one));
  const first = await env.reset();
  const masked = first.actionMasks !== undefined;
  const given = { ...options, policyKwargs: { ...SMALL, ...options.policyKwargs } };
  const trainer = await trainerOf(Class, env, given, { nEnvs: envs.length, masked });
  const { collector, store } = trainer;
  collector.observe(first);
  const step = async () => collector.store(await env.step(await collector.act()));
  const collect = async () => {
    while (!collector.isFull) await step();
    await collector.finish();
  };
  /** The critic's value of the last of `observations`, which make up an episode so far. */
  const valueAfter = (observations) => {
    const model = new Class("MlpPolicy", new Script(), { policyKwargs: given.policyKwargs });
    model.setParameters(store.get());
    let seen = { state: null };
    for (const x of observations) seen = model.inspect([x], { state: seen.state });
    model.dispose();
    return seen.value;
  };
  return { ...trainer, step, collect, valueAfter };
}

/** With these, any ratio that is not 1 and any value that has moved shows in the metrics. */
const STANDING_STILL = { learningRate: 0, nEpochs: 1, clipRange: 1e-5, gamma: 0 };

async function expectSameOutputsInUpdate(envs, options) {
  const trainer = await start(PPO2, envs, { ...STANDING_STILL, ...options });
  // The second rollout begins in mid-episode.
  for (let rollout = 0; rollout < 2; rollout++) {
    await trainer.collect();
    const { oldValues, returns } = trainer.rollout.slots;
    returns.data.set(oldValues.data);
    returns.upload();
    const { clipFraction, valueLoss } = await trainer.learner.update(1);
    expect(clipFraction).toBe(0);
    expect(valueLoss).toBeLessThan(1e-10);
  }
}

describe("before the first step of an update, log-probabilities and values are those collected", () => {
  test.each(ENGINES)("%s: with an episode that ends on step 2", (engine) =>
    expectSameOutputsInUpdate([counting(2), counting(7, -1)], { nSteps: 4, engine }),
  );

  test.each([
    { nSteps: 8, batchSize: 2 },
    { nSteps: 1, policyKwargs: { core: "gru" } },
    { nSteps: 7, batchSize: 5, policyKwargs: { core: "gru", nLstmLayers: 2 } },
    { nSteps: 7, batchSize: 8, sequenceLength: 2, policyKwargs: { sharedLstm: true } },
    { nSteps: 5, sequenceLength: 3, policyKwargs: { core: "lnLstm", enableCriticLstm: false } },
  ])("in shuffled sequences: %j", (options) => {
    const envs = [counting(3), counting(11, -0.5), counting(4, 2, { truncated: true })];
    return expectSameOutputsInUpdate(envs, options);
  });

  test("under masks", () => {
    const envs = [1, 2].map((blanks) => new MaskedCueRecall({ blanks }));
    return expectSameOutputsInUpdate(envs, { nSteps: 6, batchSize: 3 });
  });
});

test("the state is zero as an episode starts, goes on across rollouts, and stays with its env", async () => {
  const { collect, rollout, valueAfter } = await start(A2C, [counting(2), counting(9, -1)], {
    nSteps: 2,
  });
  await collect();
  await collect();
  const histories = [[0], [0, -1, -2], [0, 1], [0, -1, -2, -3]];
  expectNear(rollout.values, histories.map(valueAfter));
  expectNear(rollout.lastValues, [[0], [0, -1, -2, -3, -4]].map(valueAfter));
  expect(Math.abs(valueAfter([0, 1, 2, 0]) - valueAfter([0]))).toBeGreaterThan(1e-3);
});

test("a time limit is bootstrapped with its episode's memory, and leaves other envs' alone", async () => {
  const envs = [counting(2, 1, { truncated: true }), counting(9, -1)];
  const { collect, rollout, valueAfter } = await start(A2C, envs, { nSteps: 3, gamma: 0.5 });
  await collect();
  expectNear([rollout.slots.returns.data[2]], [1 + 0.5 * valueAfter([0, 1, 2])]);
  expectNear(rollout.values.slice(4), [[0], [0, -1, -2]].map(valueAfter));
});

test("an episode that is cut short is bootstrapped with its memory, which is then dropped", async () => {
  const trainer = await start(A2C, [counting(9)], { nSteps: 3, gamma: 0.5 });
  const { step, collector, rollout, valueAfter } = trainer;
  await step();
  await collector.cutEpisodes();
  await step();
  expectNear(
    [rollout.rewards[0], rollout.values[1]],
    [1 + 0.5 * valueAfter([0, 1]), valueAfter([1])],
  );
});

test("sequences are of one length, within the limit, and cover each step", () => {
  for (let nSteps = 1; nSteps <= 24; nSteps++) {
    for (let longest = 1; longest <= nSteps; longest++) {
      const { length, firstSteps } = cutSequences(nSteps, longest);
      const gaps = firstSteps.map((first, i) => (firstSteps[i + 1] ?? nSteps) - first);
      expect(length).toBeLessThanOrEqual(longest);
      expect([firstSteps[0], gaps.at(-1)]).toEqual([0, length]);
      expect(gaps.every((gap) => gap === length || gap === length - 1)).toBe(true);
    }
  }
});

test("an epoch deals each sequence once, in minibatches of about batchSize rows", async () => {
  const engine = await openEngine(ENGINES[0]);
  const rollout = { size: 18, nEnvs: 3, sequences: cutSequences(6, 2) };
  const minibatches = new Minibatches(engine, rollout, 7);
  minibatches.restart();
  const dealt = minibatches.selections.map(
    ({ rows }, i) => (minibatches.select(i), [...rows.data]),
  );
  engine.dispose();
  expect(dealt).toEqual([
    [0, 1, 2, 6, 3, 4, 5, 9],
    [7, 8, 12, 13, 10, 11, 15, 16],
    [14, 17],
  ]);
});

test("a model goes on with another number of envs, and with other minibatches in mid-rollout", async () => {
  const envs = (count) => new DummyVecEnv(Array.from({ length: count }, () => () => counting(5)));
  const model = new PPO2("MlpPolicy", envs(2), { nSteps: 4, nEpochs: 1, policyKwargs: SMALL });
  await model.learn(8, { callback: () => model.numTimesteps < 6 });
  const loaded = await PPO2.load(await model.serialize(), { env: envs(3) });
  expect((await loaded.learn(12)).numTimesteps).toBe(18);
  model.setOptions({ batchSize: 2 });
  expect((await model.learn(8)).numTimesteps).toBe(14);
});
