import { expect, onTestFinished, test } from "vitest";
import { A2C, Batch, Box, DQN, Dict, Discrete, PPO2, Random, VecFrameStack } from "steady-rl";
import { TrainingHistory, diagnose, makeVecEnv } from "steady-rl";
import { joinPoints } from "../../callbacks/diagnosis/training-history.js";
import { trendOf } from "../../callbacks/diagnosis/trend.js";

const UNIT = new Box({ low: -1, high: 1, shape: [1] });

/** Shows −1 or 1 at random for ten steps, and pays 1 for the choice that matches. */
class Cues {
  observationSpace = UNIT;
  actionSpace = new Discrete(2);
  length = 10;
  random = new Random(0);

  reset({ seed } = {}) {
    if (seed !== undefined) this.random = new Random(seed);
    this.steps = 0;
    return { observation: this.show() };
  }

  step(action) {
    const reward = this.pay(action, this.cue);
    const terminated = this.ends(action);
    return { observation: this.show(), reward, terminated, truncated: false };
  }

  show() {
    return [(this.cue = 2 * this.random.integer(2) - 1)];
  }

  pay(action, cue) {
    return Number(action === Number(cue > 0));
  }

  ends() {
    return ++this.steps >= this.length;
  }
}

const cues = (changes) => () => Object.assign(new Cues(), changes);
const matching = (cue) => Number(cue > 0);

/** A model of a user's own that plays by a rule, and by another when it samples. */
function playing(source, rule, { samples = rule, numEpisodes = 500 } = {}) {
  const { observationSpace, actionSpace } = source();
  const agent = ({ deterministic }) => ({
    act: (rows) =>
      Batch.from(
        actionSpace,
        Array.from(rows.columns[0], (cue) => (deterministic ? rule : samples)(cue)),
      ),
  });
  return {
    observationSpace,
    actionSpace,
    agent,
    getEnv() {},
    seed: 0,
    numTimesteps: 5000,
    numEpisodes,
  };
}

/** A history in which episode `i` of `count` had the return `at(i / count)`. */
function historyOf(at, { count = 500, entropy } = {}) {
  const history = new TrainingHistory();
  history.onTrainingStart({ numTimesteps: 0 });
  for (let i = 1; i <= count; i++) {
    history.onEpisodeEnd({ numTimesteps: 10 * i, episode: { reward: at(i / count) } });
  }
  history.onUpdate({ metrics: { entropy } });
  return history;
}

const causesOf = ({ findings }) => findings.map(({ cause }) => cause);
const noisy =
  (curve, random = new Random(1)) =>
  (x) =>
    curve(x) + random.normal();

const PUSH = { actionSpace: UNIT, pay: ([push], cue) => push * cue };
const SURE = () =>
  historyOf(
    noisy(() => 5),
    { entropy: 0.001 },
  );

test.each([
  ["a solved task, with low entropy", {}, matching, SURE, []],
  ["a bang-bang policy that is the best", PUSH, (cue) => [cue], SURE, []],
  ["a bandit's best arm", { show: () => [0], pay: (arm) => arm }, () => 1, SURE, []],
  ["an agent that gets it wrong", {}, (cue) => matching(-cue), () => {}, ["noBetterThanRandom"]],
  ["one that has stopped trying", {}, () => 0, SURE, ["noBetterThanRandom", "collapsedEntropy"]],
  ["one at a bound", PUSH, () => [1], () => {}, ["noBetterThanRandom", "stuckAtBound"]],
  [
    "one that has learned only to do nothing",
    { actionSpace: UNIT, pay: ([push], cue) => -((push - 0.3 * cue) ** 2) },
    () => [0],
    () => historyOf(noisy((x) => Math.min(x, 0.3) * 30)),
    ["noBetterThanConstant"],
  ],
  [
    "one that a constant beats",
    { pay: (a, cue) => (cue > 0 ? 3 * a : a) },
    matching,
    () => {},
    ["noBetterThanConstant"],
  ],
  [
    "one that is hardly better than doing nothing",
    { actionSpace: UNIT, pay: ([push], cue) => push * cue - 2 * push ** 2 },
    (cue) => [0.005 * cue],
    SURE,
    ["noBetterThanConstant"],
  ],
  [
    "one that halves a cost, where random play is ruinous",
    {
      actionSpace: new Discrete(3),
      pay: (a, cue) => (a === 2 ? -1e4 : Number(a === matching(cue)) - 1.5),
    },
    matching,
    SURE,
    [],
  ],
  ["no reward in training", { pay: () => -1 }, matching, () => historyOf(() => -10), ["noReward"]],
  ["no reward, with no history", { pay: () => 0 }, matching, () => {}, ["noReward"]],
  [
    "scores that rose and fell",
    {},
    matching,
    () => historyOf(noisy((x) => 10 - 20 * Math.abs(x - 0.5))),
    ["scoresFell"],
  ],
])("%s", async (_, changes, rule, history, causes) => {
  const diagnosis = await diagnose(playing(cues(changes), rule), cues(changes), {
    history: history(),
  });
  expect(causesOf(diagnosis)).toEqual(causes);
  for (const { message } of diagnosis.findings) expect(diagnosis.text).toContain(message);
  expect(JSON.parse(JSON.stringify(diagnosis))).toEqual(diagnosis);
});

test("the scores are those of the agent, of random play and of the best constant", async () => {
  const source = cues({
    actionSpace: new Discrete(3),
    pay: (a, cue) => (a === 2 ? 0.75 : Number(a === matching(cue))),
  });
  const { agent, random, constant, text } = await diagnose(playing(source, matching), source);
  expect(agent).toMatchObject({ meanReward: 10, stdReward: 0, unfinished: 0 });
  // Each step pays (0.5 + 0.5 + 0.75) / 3, with a deviation near 0.4.
  expect(Math.abs(random.meanReward - 5.83)).toBeLessThan((3 * 1.35) / Math.sqrt(random.episodes));
  expect(constant).toMatchObject({ action: "2", meanReward: 7.5, lead: 2.5, verdict: "better" });
  expect(text).toMatch(
    /^The agent scores 10 \(\d+ episodes\)\. Random play scores [\d.]+, .* 7\.5\.$/,
  );
});

test("a small lead shows among starts that differ widely, since all play the same ones", async () => {
  const source = cues({
    pay(action, cue) {
      return Number(action === matching(cue)) + 1000 * this.random.normal();
    },
  });
  const diagnosis = await diagnose(playing(source, matching), source);
  expect([diagnosis.random.verdict, causesOf(diagnosis)]).toEqual(["better", []]);
});

test("an agent that needs to sample is told so", async () => {
  const model = playing(cues(), () => 0, { samples: matching });
  expect(causesOf(await diagnose(model, cues()))).toContain("samplingIsBetter");
});

test.each([
  ["all", () => false, 0, /No episode ended in 5,000 steps of training/],
  ["the agent's", (action) => action === 1, 500, /had not ended after 10,000 steps/],
])("episodes are cut off where %s never end", async (_, ends, numEpisodes, message) => {
  const stop = new AbortController();
  let steps = 0;
  const source = cues({ ends, pay: () => (++steps === 25_000 && stop.abort(), 1) });
  const model = playing(source, () => 0, { numEpisodes });
  const { agent, findings } = await diagnose(model, source, { signal: stop.signal });
  expect(agent.meanReward).toBe(10_000);
  expect(findings[0].message).toMatch(message);
});

test("a slow env gives too few episodes to raise an alarm", async () => {
  const stop = new AbortController();
  let steps = 0;
  const source = cues({ pay: () => (++steps === 65 && stop.abort(), steps % 3) });
  const diagnosis = await diagnose(playing(source, matching), source, { signal: stop.signal });
  expect(diagnosis).toMatchObject({
    agent: { episodes: 3 },
    random: { verdict: "unclear" },
    findings: [],
  });
  expect(diagnosis.text).toMatch(/too few episodes/);
});

test("a step that never ends is given up on", async () => {
  const source = cues({ step: () => new Promise(() => {}) });
  const diagnosis = await diagnose(playing(source, matching), source, { seconds: 0.01 });
  expect(diagnosis).toMatchObject({ agent: null, random: null, findings: [] });
});

test("the trend tells a rise from noise and from a plateau", () => {
  const trend = (at, options) => trendOf(historyOf(at, options).curve, 0);
  for (let seed = 0; seed < 50; seed++) {
    expect(trend(noisy(() => 0, new Random(seed))).direction).toBe("level");
  }
  expect(trend(noisy((x) => 20 * Math.min(x, 0.5))).direction).toBe("level");
  expect(trend((x) => 10 * x, { count: 100 })).toEqual({
    direction: "rising",
    from: expect.closeTo(7.05),
    to: expect.closeTo(9.05),
  });
  expect(
    trend(
      noisy((x) => 6 * x),
      { count: 50 },
    ).direction,
  ).toBe("rising");
  expect(trend((x) => x, { count: 12 })).toBeNull();
});

test("a long history stays short, and keeps the mean and the variance", () => {
  const { curve } = historyOf((x) => 10_001 * x, { count: 10_001 });
  expect(curve.length).toBeLessThanOrEqual(200);
  // Those of 1 to n are (n + 1) / 2 and (n² − 1) / 12.
  expect(curve.reduce(joinPoints)).toEqual({
    timestep: 100_010,
    episodes: 10_001,
    meanReward: expect.closeTo(5001),
    variance: expect.closeTo(8_335_000),
  });
});

test("a real run is healthy, but collapses where its cue is of no use", async () => {
  const train = async (source, options) => {
    const history = new TrainingHistory();
    const model = new A2C("MlpPolicy", source(), { seed: 0, gamma: 0, ...options });
    onTestFinished(() => model.dispose());
    return diagnose(await model.learn(3000, { callback: history }), source, { history });
  };
  expect(causesOf(await train(cues(), {}))).toEqual([]);

  const blind = cues({
    pay(action) {
      return Number(action === 1 || this.random.uniform() < 0.1);
    },
  });
  expect((await train(blind, { learningRate: 0.03 })).text).toMatch(/stopped .* higher entCoef/);
});

test("masks and Dict spaces are obeyed, under a frame stack", async () => {
  const source = cues({
    observationSpace: new Dict({ cue: UNIT }),
    actionSpace: new Dict({ push: UNIT, tool: new Discrete(3, { start: 1 }) }),
    show() {
      return { cue: Cues.prototype.show.call(this) };
    },
    actionMask() {
      return this.cue > 0 ? [0, 1, 1] : [1, 0, 0];
    },
    pay({ push, tool }) {
      if (!this.actionMask()[tool - 1]) throw new Error(`Tool ${tool} is forbidden.`);
      return -Math.abs(push[0]);
    },
  });
  const stacked = async (nEnvs) => new VecFrameStack(await makeVecEnv(source, { nEnvs }), 2);
  const model = await new PPO2("MultiInputPolicy", await stacked(1), { seed: 0, nSteps: 64 }).learn(
    64,
  );
  const { random, constant } = await diagnose(model, await stacked(3));
  expect(random.episodes % 3).toBe(0);
  expect(constant.action).toMatch(/^\{ push: \[.*\], tool: \d \}$/);
});

test.each([A2C, DQN])("training goes on exactly as it would have (%#)", async (Algorithm) => {
  const weights = [];
  for (const isWatched of [false, true]) {
    const history = new TrainingHistory();
    const model = new Algorithm("MlpPolicy", await makeVecEnv("CartPole-v1"), {
      seed: 1,
      learningRate: 1e-3,
    });
    await model.learn(200, { callback: isWatched ? history : [] });
    if (isWatched) {
      await expect(diagnose(model, model.getEnv())).rejects.toThrow(/env that the model trains on/);
      await diagnose(model, "CartPole-v1", { history });
    }
    weights.push((await model.learn(200)).getParameters());
    model.dispose();
  }
  expect(weights[1]).toEqual(weights[0]);
});
