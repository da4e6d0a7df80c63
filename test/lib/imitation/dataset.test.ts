import { readFileSync } from "node:fs";
import { join } from "node:path";
import {
  Box,
  DQN,
  Dict,
  Discrete,
  ExpertDataset,
  MultiDiscrete,
  PPO2,
  Tuple,
  VecFrameStack,
  VecNormalize,
  evaluatePolicy,
  makeVecEnv,
  recordExpert,
} from "steady-rl";
import { describe, expect, test } from "vitest";
import { MaskedQuiz, NUMBER, Quiz, TINY } from "../../support/tasks.js";
import { temporaryFolder } from "../../support/temporary-folder.js";

/** Env i counts up from 10·i, and pays its action. Env 0 ends after 2 steps; env 1 is cut after 3. */
class Steps {
  observationSpace = NUMBER;
  actionSpace = new Discrete(2, { start: 5 });
  constructor(index) {
    this.index = index;
  }
  reset() {
    this.time = 0;
    return { observation: [10 * this.index] };
  }
  step(action) {
    const ends = ++this.time === this.index + 2;
    return {
      observation: [10 * this.index + this.time],
      reward: action,
      terminated: ends && this.index === 0,
      truncated: ends && this.index === 1,
      info: { time: this.time, name: "x", ...(ends && { "=won": true }) },
    };
  }
}

const SPACES = new Steps(0);
const twoEnvs = (options = {}) => makeVecEnv((i) => new Steps(i), { nEnvs: 2, ...options });
const alternate = ([x]) => 5 + (x % 2);
const brief = (dataset, options?) =>
  Array.from(dataset.transitions(options), (t) =>
    [t.observation, t.action, t.nextObservation, +t.terminated, +t.truncated].join(" "),
  );

describe("recordExpert", () => {
  test.each([true, false])("keeps whole episodes apart, with autoReset %s", async (autoReset) => {
    const dataset = await recordExpert(alternate, await twoEnvs({ autoReset }), { nEpisodes: 2 });
    expect(brief(dataset)).toEqual([
      "0 5 1 0 0",
      "1 6 2 1 0",
      "10 5 11 0 0",
      "11 6 12 0 0",
      "12 5 13 0 1",
    ]);
    expect(dataset.episodeRewards).toEqual([11, 16]);
  });

  test("takes a fixed share from each env, and not the shortest episodes", async () => {
    const dataset = await recordExpert(alternate, await twoEnvs(), { nEpisodes: 10 });
    expect(dataset.episodeLengths.toSorted()).toEqual([2, 2, 2, 2, 2, 3, 3, 3, 3, 3]);
  });

  test("records raw single frames of a model, which plays as in evaluation", async () => {
    const bare = await makeVecEnv("CartPole-v1", { nEnvs: 2 });
    const env = new VecNormalize(new VecFrameStack(bare, 3));
    const model = await new PPO2("MlpLstmPolicy", env, {
      ...TINY,
      policyKwargs: { lstmHiddenSize: 4 },
    }).learn(16);
    const dataset = await recordExpert(model, env, { nEpisodes: 4, seed: 1 });
    const { episodeRewards } = await evaluatePolicy(model, env, { nEvalEpisodes: 4, seed: 1 });
    expect(dataset.episodeRewards).toEqual(episodeRewards);
    const starts = [...(await bare.reset({ seed: 1 }))];
    expect(starts).toContainEqual(dataset.observations.at(0));
  });

  test("gives an async function its mask, and refuses a forbidden action", async () => {
    const env = await makeVecEnv(() => new MaskedQuiz(), { nEnvs: 3, seed: 0 });
    const dataset = await recordExpert(async (_, { actionMask }) => actionMask.indexOf(1), env);
    for (const { observation, actionMask } of dataset.transitions()) {
      expect(Array.from(actionMask).indexOf(0)).toBe(observation);
    }
    const episode = {
      observations: [0, 1],
      actions: [1, 1],
      actionMasks: [
        [0, 1, 1, 1],
        [1, 0, 1, 1],
      ],
    };
    expect(() => ExpertDataset.fromEpisodes(env, [episode])).toThrow(
      "Step 1 of episode 0 chooses 1, which its own action mask forbids.",
    );
  });

  test("a signal keeps the episodes that have ended", async () => {
    const stop = new AbortController();
    let steps = 0;
    const expert = () => (++steps === 5 && stop.abort(), 5);
    const options = { signal: stop.signal };
    expect((await recordExpert(expert, new Steps(0), options)).episodeLengths).toEqual([2, 2]);
    await expect(recordExpert(expert, new Steps(0), options)).rejects.toThrow(/abort/);
  });

  test.each([
    [() => 0, {}, /expert's action does not fit. 0 is not in Discrete/],
    ["model.zip", {}, /must be a model/],
    [alternate, { episodes: 3 }, /Did you mean "nEpisodes"/],
    [alternate, { infoKeywords: ["name"] }, /keeps only numbers/],
    [alternate, { infoKeywords: ["tme"] }, /no step's info had/],
  ])("refuses mistake %#", async (expert, options, message) => {
    await expect(recordExpert(expert, new Steps(0), options)).rejects.toThrow(message);
  });
});

describe("ExpertDataset", () => {
  test("transitions leave out what is not known, and end before each gap", () => {
    const observations = [[1], [2], [3], [4], [5]];
    const dataset = ExpertDataset.fromEpisodes(SPACES, [
      { observations, actions: [5, null, 6, 5, 6] },
    ]);
    expect(brief(dataset)).toEqual(["1 5 2 0 1", "3 6 4 0 0", "4 5 5 0 1"]);
    expect(brief(dataset, { nStack: 2 })).toEqual([
      "0,1 5 1,2 0 1",
      "2,3 6 3,4 0 0",
      "3,4 5 4,5 0 1",
    ]);
  });

  test("transitions fill a replay buffer under a frame stack", async () => {
    const dataset = await recordExpert(alternate, await twoEnvs(), { nEpisodes: 4 });
    const model = new DQN("MlpPolicy", new VecFrameStack(await twoEnvs(), 2), { bufferSize: 50 });
    for (const step of dataset.transitions({ nStack: 2 })) model.replayBuffer.add(step);
    expect(brief({ transitions: () => model.replayBuffer })).toEqual(brief(dataset, { nStack: 2 }));
  });

  test("filter and concat copy whole episodes", async () => {
    const dataset = await recordExpert(alternate, await twoEnvs(), { nEpisodes: 2 });
    const [long, short] = [3, 2].map((n) => dataset.filter(({ length }) => length === n));
    expect(brief(short.concat(long))).toEqual(brief(dataset));
    expect(() => dataset.filter(() => false)).toThrow("kept none of the 2");
    const other = await recordExpert(() => 0, "CartPole-v1", { nEpisodes: 1 });
    expect(() => dataset.concat(other)).toThrow("one observationSpace");
  });

  test("concat keeps infos that only a later dataset has", async () => {
    const plain = await recordExpert(alternate, new Steps(1), { nEpisodes: 1 });
    const informed = await recordExpert(alternate, new Steps(1), { infoKeywords: ["=won"] });
    expect([...plain.concat(informed).steps.infos["=won"]]).toEqual([
      ...plain.rewards.map(() => NaN),
      ...informed.steps.infos["=won"],
    ]);
  });

  test("a CSV file has a row for each transition", async () => {
    const options = { nEpisodes: 1, infoKeywords: ["time", "=won"] };
    const dataset = await recordExpert(alternate, new Steps(0), options);
    const path = await dataset.saveCsv(join(temporaryFolder(), "steps"));
    expect(readFileSync(path, "utf8").split("\n")).toEqual([
      "episode,step,obs,action,reward,next_obs,terminated,truncated,info.time,info.=won",
      "0,0,0,5,5,1,0,0,1,",
      "0,1,1,6,6,2,1,0,2,1",
      "",
    ]);
  });

  test("a file keeps everything", async () => {
    const image = new Box({ low: 0, high: 255, shape: [3, 2, 1], dtype: "uint8" });
    const seen = new Dict({ "../a%2F": image, b: new Tuple([new Discrete(3), NUMBER]) });
    const env = new Quiz(seen, new MultiDiscrete([2, 3]), () => 0.1);
    env.actionMask = () => [1, 1, 0, 1, 1];
    const recorded = await recordExpert(() => [1, 2], env);
    const weighted = ExpertDataset.fromEpisodes(SPACES, [
      { observations: [1, 2], actions: [null, 6], weights: [1, 3] },
    ]);
    const informed = await recordExpert(alternate, new Steps(1), { infoKeywords: ["=won"] });
    for (const dataset of [recorded, weighted, informed]) {
      const path = await dataset.save(join(temporaryFolder(), "new/expert"));
      expect(path).toMatch(/expert\.npz$/);
      expect((await ExpertDataset.load(path)).steps).toEqual(dataset.steps);
    }
  });

  test("a file from an earlier release loads", async () => {
    const path = new URL("../../fixtures/datasets/CartPole-v1.npz", import.meta.url);
    const dataset = await ExpertDataset.load(path);
    expect(dataset.episodeRewards).toEqual([20, 20]);
    expect([...dataset.transitions()].filter(({ truncated }) => truncated)).toHaveLength(2);
  });

  const one = { observations: [0], actions: [5] };
  test.each([
    [[], /one or more episodes/],
    [[{ ...one, labels: [] }], /Episode 0 has no option "labels"/],
    [[one, { observations: [0, 0, 0], actions: [5] }], /Episode 1 has 1 actions.*list of 3/],
    [[{ observations: [0, 0], actions: [5, undefined] }], /Episode 0's action 1 does not fit/],
    [[{ ...one, observations: [[1, 2]] }], /Episode 0's observation 0 does not fit/],
    [[one, { ...one, observations: [NaN] }], /Step 0 of episode 1 has an observation with NaN/],
    [[{ ...one, weights: [-1] }], /the weight -1/],
    [[{ ...one, rewards: ["1"] }], /rewards\[0\] is "1"/],
    [[one, { ...one, actionMasks: [[1, 1]] }], /Episode 1 has action masks, but episode 0/],
    [[{ ...one, observations: [0, 1] }, one], /Episode 0 has an observation after the last/],
  ])("fromEpisodes refuses mistake %#", (episodes, message) => {
    expect(() => ExpertDataset.fromEpisodes(SPACES, episodes)).toThrow(message);
  });
});
