import { join } from "node:path";
import * as rl from "steady-rl";
import { describe, expect, test } from "vitest";
import { openModel } from "../../support/off-policy.js";
import { SMALL, create } from "../../support/small-models.js";
import { NUMBER, Script } from "../../support/tasks.js";
import { temporaryFolder } from "../../support/temporary-folder.js";

const { DQN, Dict, DummyVecEnv, ExpertDataset, VecFrameStack, VecNormalize, loadModel } = rl;

const LOOP = { scheduleTimesteps: 100 };
const ONCE = { nEpochs: 1, validationSplit: 0 };
const paying = () =>
  new Script([
    { observation: [1500], reward: 50 },
    { observation: [4500], reward: 2000 },
  ]);
const normalized = (options = {}, make = paying) =>
  new VecNormalize(new DummyVecEnv([make]), { gamma: 0.5, ...options });
const counts = ({ normalizer: { leafRms, retRms } }) =>
  [...leafRms, retRms].map((rms) => Math.round(rms?.count ?? 0));
const distinct = (values) => new Set(values.map((value) => value.toFixed(3))).size;

/** The returns at gamma 0.5 are 50 and 25 + 2000 in each of the two episodes, so their mean is 1037.5. */
function demonstrations(rewards: object = { rewards: [50, 2000] }) {
  const episode = { observations: [1500, 4500, 0], actions: [0, 1], terminated: true, ...rewards };
  return ExpertDataset.fromEpisodes(new Script(), [episode, episode]);
}
function fill(model, dataset = demonstrations(), options?) {
  for (const transition of dataset.transitions(options)) model.replayBuffer.add(transition);
}
function expectDemonstrations(env) {
  expect(counts(env)).toEqual([4, 4]);
  expect(env.obsRms.mean[0]).toBeCloseTo(3000, 0);
  expect(env.retRms.mean[0]).toBeCloseTo(1037.5, 0);
}

describe("pretrain", () => {
  test("feeds observations and returns once, however the dataset is used again", async () => {
    const [env, dataset] = [normalized(), demonstrations()];
    const model = create(DQN, env);
    await model.pretrain(dataset, ONCE);
    expectDemonstrations(env);
    await model.pretrain(dataset, ONCE);
    fill(model, dataset);
    expectDemonstrations(env);
  });

  test("leaves held-out episodes for the replay buffer to feed", async () => {
    const [env, dataset] = [normalized(), demonstrations()];
    const model = create(DQN, env);
    await model.pretrain(dataset, { nEpochs: 1, validationSplit: 0.5 });
    expect(counts(env)).toEqual([2, 2]);
    fill(model, dataset);
    expectDemonstrations(env);
  });

  test("feeds returns where only rewards are normalised, but not rewards that were left out", async () => {
    const [onlyRewards, both] = [normalized({ normObs: false }), normalized()];
    await create(DQN, onlyRewards).pretrain(demonstrations(), ONCE);
    await create(DQN, both).pretrain(demonstrations({}), ONCE);
    expect([counts(onlyRewards), counts(both)]).toEqual([
      [0, 4],
      [4, 0],
    ]);
  });

  test("takes its steps back if it learns nothing", async () => {
    const [env, dataset] = [normalized(), demonstrations()];
    const model = create(DQN, env);
    await expect(model.pretrain(dataset, { signal: AbortSignal.abort() })).rejects.toThrow();
    expect(counts(env)).toEqual([0, 0]);
    fill(model, dataset);
    expectDemonstrations(env);
  });
});

describe("a replay buffer", () => {
  test("feeds what is added, so that trainStep tells large values apart", async () => {
    const env = normalized();
    const { model, sample } = openModel(DQN, "MlpPolicy", env, {
      ...SMALL,
      ...LOOP,
      batchSize: 32,
    });
    fill(model);
    await model.trainStep();
    expectDemonstrations(env);
    const rows = await sample();
    expect(distinct(rows.map((row) => row.observation))).toBe(2);
    expect(distinct(rows.map((row) => row.rewards))).toBe(2);
  });

  test("feeds single frames to a normaliser under a stack", () => {
    const env = normalized();
    fill(create(DQN, new VecFrameStack(env, 2)), demonstrations(), { nStack: 2 });
    expectDemonstrations(env);
  });

  test("feeds what it loads, unless that was saved beside the model", async () => {
    const first = create(DQN, normalized());
    fill(first);
    const path = await first.replayBuffer.save(join(temporaryFolder(), "buffer"));
    const [fresh, restored] = [normalized(), normalized()];
    await create(DQN, fresh).replayBuffer.load(path);
    const bytes = await first.serialize({ replayBuffer: false });
    await (await loadModel(bytes, { env: restored })).replayBuffer.load(path);
    [fresh, restored].forEach(expectDemonstrations);
  });

  test("leaves frozen statistics alone, and feeds them once they thaw", async () => {
    const env = normalized({ training: false });
    const model = create(DQN, env, LOOP);
    await model.pretrain(demonstrations(), ONCE);
    fill(model);
    await model.trainStep();
    expect(counts(env)).toEqual([0, 0]);
    env.training = true;
    await model.trainStep();
    expectDemonstrations(env);
  });

  test("feeds a normaliser that comes later", async () => {
    const model = create(DQN, new Script());
    fill(model);
    const env = normalized({ normObs: false });
    model.setEnv(env);
    await model.learn(4);
    expect(counts(env)).toEqual([0, 8]);
  });

  test("goes on with an episode's return after a save", async () => {
    const [first, ...rest] = demonstrations().transitions();
    const model = create(DQN, normalized());
    model.replayBuffer.add(first);
    const env = normalized();
    const loaded = await loadModel(await model.serialize(), { env });
    for (const transition of rest) loaded.replayBuffer.add(transition);
    expectDemonstrations(env);
  });
});

test("what a loaded model is fed outlasts the restoring of its envs", async () => {
  const model = create(DQN, new VecNormalize(await rl.makeVecEnv("CartPole-v1")));
  await model.learn(4);
  const env = new VecNormalize(await rl.makeVecEnv("CartPole-v1"));
  const loaded = await loadModel(await model.serialize(), { env });
  const observation = [1500, 0, 0, 0];
  const step = { observation, nextObservation: observation, action: 0, reward: 50 };
  loaded.replayBuffer.add({ ...step, terminated: true });
  await loaded.learn(4);
  // A reset, two runs of 4 steps, and the transition.
  expect(counts(env)).toEqual([10, 9]);
});

describe("a loop of the user's own", () => {
  /** Plays four steps, and gives the rewards that were stored. */
  async function play(model, env, store) {
    let observations = await env.reset();
    for (let step = 0; step < 4; step++) {
      const { observations: next, rewards } = await env.step([0]);
      const [observation, nextObservation] = [observations.at(0), next.at(0)];
      store({ observation, nextObservation, action: 0, reward: rewards[0], terminated: false });
      observations = next;
    }
    return Array.from(model.replayBuffer, ({ reward }) => reward);
  }

  test.each([[{}], [{ normObs: false }]])(
    "counts VecNormalize's own steps once, under %j",
    async (options) => {
      for (const call of ["remember", "add"]) {
        const env = normalized(options);
        const model = create(DQN, env, LOOP);
        const store = (step) =>
          call === "add" ? model.replayBuffer.add(step) : model.remember(step);
        expect(await play(model, env, store)).toEqual([50, 2000, 50, 2000]);
        expect(counts(env)).toEqual([options.normObs === false ? 0 : 5, 4]);
      }
    },
  );

  test("counts rows that are stored later once, with the env's own rewards", async () => {
    const env = normalized();
    const stacked = new VecFrameStack(env, 2);
    const [model, steps] = [create(DQN, stacked, LOOP), []];
    await play(model, stacked, (step) => steps.push(step));
    for (const step of steps) model.remember(step);
    expect(Array.from(model.replayBuffer, ({ reward }) => reward)).toEqual([50, 2000, 50, 2000]);
    expect(counts(env)).toEqual([5, 4]);
  });

  test("counts the steps of any other env", async () => {
    for (const other of [new DummyVecEnv([paying]), normalized({ normReward: false })]) {
      const env = normalized();
      const model = create(DQN, env, LOOP);
      await play(model, other, (step) => model.remember(step));
      expect(counts(env)).toEqual([4, 4]);
    }
  });
});

test("hindsight's goals and rewards feed the statistics, one for each transition", async () => {
  /** Walks away from its goal of 0, so it never pays. In hindsight it pays by the goal. */
  class Walk extends Script {
    observationSpace = new Dict({ achievedGoal: NUMBER, desiredGoal: NUMBER });
    show = () => ({ achievedGoal: [this.time], desiredGoal: [0] });
    reset() {
      this.time = 0;
      return { observation: this.show() };
    }
    step() {
      const truncated = ++this.time === 3;
      return { observation: this.show(), reward: 0, terminated: false, truncated };
    }
    computeReward = ([achieved], [desired]) => (achieved === desired ? desired : 0);
  }
  const env = normalized({}, () => new Walk());
  const options = { ...SMALL, batchSize: 128, replayBufferClass: "HerReplayBuffer" };
  const { model, sample } = openModel(DQN, "MultiInputPolicy", env, options);
  await model.learn(24);
  const rows = await sample();
  expect(distinct(rows.map((row) => row.observation1))).toBe(4);
  expect(distinct(rows.map((row) => row.rewards))).toBe(4);
  // The env has shown 25 observations and 24 rewards.
  expect(counts(env)).toEqual([25, 25 + 24, 24 + 24]);
});
