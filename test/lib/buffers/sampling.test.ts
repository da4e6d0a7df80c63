import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { Box, DQN, Dict, Discrete, SAC, VecFrameStack, VecNormalize, makeVecEnv } from "steady-rl";
import { openModel } from "../../support/off-policy.js";
import { NUMBER, Script } from "../../support/tasks.js";
import { temporaryFolder } from "../../support/temporary-folder.js";
import { openVecEnv } from "../../support/vec-envs.js";

/** Collects without training, into samples large enough to hold every transition. */
const COLLECT = {
  trainFreq: 1,
  gradientSteps: 0,
  batchSize: 96,
  gamma: 0.5,
  policyKwargs: { netArch: [] },
};
const HER = { replayBufferClass: "HerReplayBuffer" };
const her = (goalSelectionStrategy) => ({ ...HER, replayBufferKwargs: { goalSelectionStrategy } });
const distinct = (values) => [...new Set(values)].sort((a, b) => a - b);

/** Achieves the goals `first`, `first + 1`, … and is truncated after `length` steps. It desires −1. */
class Counter {
  observationSpace = new Dict({ achievedGoal: NUMBER, desiredGoal: NUMBER });
  actionSpace = new Discrete(2);

  constructor(length, first = 0) {
    Object.assign(this, { length, first });
  }

  reset() {
    this.time = 0;
    return { observation: { achievedGoal: [this.first], desiredGoal: [-1] } };
  }

  step() {
    const observation = { achievedGoal: [this.first + ++this.time], desiredGoal: [-1] };
    return { observation, reward: 1, terminated: false, truncated: this.time === this.length };
  }

  computeReward([achieved], [desired]) {
    return achieved === desired ? 10 : 0;
  }
}

async function collect(env, timesteps, options, policy = "MlpPolicy") {
  const opened = openModel(DQN, policy, env, { ...COLLECT, ...options });
  await opened.model.learn(timesteps);
  return opened;
}

describe("time limits and n-step returns", () => {
  test.each([
    ["uniform", {}],
    ["prioritized", { prioritizedReplay: true }],
    ["n-step", { nSteps: 3 }],
    ["hindsight", HER],
    ["a full buffer's", { bufferSize: 3 }],
  ])(
    "in %s replay, a truncated transition has its terminal observation and bootstraps",
    async (_, options) => {
      const rows = await (await collect(new Counter(3), 5, options)).sample();
      const truncated = rows.filter((row) => row.observation === 2);
      expect(truncated.length).toBeGreaterThan(0);
      for (const row of truncated) expect(row).toMatchObject({ next: 3, discounts: 0.5 });
    },
  );

  test.each([
    [{ truncated: true }, 0.25],
    [{ terminated: true }, 0],
    [{ terminated: true, truncated: true }, 0],
  ])("a window stops at %o", async (end, discounts) => {
    const steps = [
      { observation: [1], reward: 1 },
      { observation: [7], reward: 2, ...end },
      { observation: [8], reward: 100 },
    ];
    const rows = await (await collect(new Script(steps), 3, { nSteps: 3 })).sample();
    // 1 + 0.5 · 2
    expect(rows.find((row) => row.next === 7 && row.observation === 0)).toMatchObject({
      rewards: 2,
      discounts,
    });
  });

  test("the step that stands in for a failed worker's is not stored", async () => {
    const fault = { observation: [1], truncated: true, info: { workerFault: "It exited." } };
    const { model } = await collect(new Script([{ observation: [1], reward: 5 }, fault]), 3, {});
    expect([...model.replayBuffer]).toMatchObject([
      { reward: 5, truncated: true },
      { reward: 5, truncated: false },
    ]);
  });

  test("no window crosses the write position of a full buffer, or to another env", async () => {
    const env = await makeVecEnv((index) => new Counter(Infinity, 100 * index), { nEnvs: 2 });
    const rows = await (await collect(env, 20, { nSteps: 3, bufferSize: 9 })).sample();
    expect(distinct(rows.map((row) => row.observation))).toEqual([
      6, 7, 8, 9, 105, 106, 107, 108, 109,
    ]);
    for (const { observation, next, rewards, discounts } of rows) {
      const steps = Math.min(3, 10 - (observation % 100));
      expect([next, rewards, discounts]).toEqual([
        observation + steps,
        2 - 0.5 ** (steps - 1),
        0.5 ** steps,
      ]);
    }
  });

  test.each(["a model", "a buffer"])(
    "after loading %s onto a fresh env, nothing crosses the join",
    async (what) => {
      const path = join(temporaryFolder(), "saved");
      const options = { ...her("final"), nSteps: 3 };
      const first = await collect(new Counter(5), 7, options);
      await first.model.save(path);
      const opened = openModel(DQN, "MlpPolicy", new Counter(5, 100), { ...COLLECT, ...options });
      if (what === "a buffer") await opened.model.replayBuffer.load(path);
      else opened.model = await opened.model.constructor.load(path, { env: new Counter(5, 100) });
      await opened.model.learn(5);

      const ends = Array.from(opened.model.replayBuffer, (x) => (x.truncated ? "|" : "."));
      expect(ends.join("")).toBe("....|.|....|");
      const rows = await opened.sample();
      expect(distinct(rows.map((row) => row.observation1))).toEqual([-1, 2, 5, 105]);
      for (const { observation, next, observation1: goal } of rows) {
        expect(next < 100).toBe(observation < 100);
        if (goal !== -1) expect(goal < 100).toBe(observation < 100);
      }
    },
  );
});

describe("hindsight", () => {
  test.each([
    ["final", [[3], [3], [3]]],
    ["future", [[1, 2, 3], [2, 3], [3]]],
    [
      "episode",
      [
        [1, 2, 3],
        [1, 2, 3],
        [1, 2, 3],
      ],
    ],
  ])("%s picks its goals from an episode that achieves 0, 1, 2, 3", async (strategy, goals) => {
    const env = await makeVecEnv((index) => new Counter(3, 100 * index), { nEnvs: 2 });
    const rows = await (await collect(env, 6, { ...her(strategy), batchSize: 1000 })).sample();
    const changed = rows.filter((row) => row.observation1 !== -1);
    for (const first of [0, 100]) {
      const goalsAt = (time) =>
        changed
          .filter((row) => row.observation === first + time)
          .map((row) => row.observation1 - first);
      expect([0, 1, 2].map((time) => distinct(goalsAt(time)))).toEqual(goals);
    }
    for (const row of rows) {
      expect(row.next1).toBe(row.observation1);
      expect(row.rewards).toBe(row.next1 === -1 ? 1 : row.next === row.next1 ? 10 : 0);
    }
    // Four in five, within four standard deviations.
    expect(Math.abs(changed.length - 800)).toBeLessThan(51);
  });

  test("every reward of an n-step window is computed anew, and no overwritten step gives a goal", async () => {
    const rows = await (
      await collect(new Counter(9), 6, { ...her("episode"), nSteps: 2, bufferSize: 3 })
    ).sample();
    const changed = rows.filter((row) => row.observation1 !== -1);
    expect(distinct(changed.map((row) => row.observation1))).toEqual([4, 5, 6]);
    for (const row of changed)
      expect(row.rewards).toBe({ 1: 10, 2: 5 }[row.observation1 - row.observation] ?? 0);
  });

  test("rewards come from envs on other threads too", async () => {
    const module = new URL("../../support/bit-flipping.js", import.meta.url);
    const samples = ["dummy", "thread"].map(async (vecEnv) => {
      const env = await openVecEnv({ module }, { nEnvs: 2, vecEnv });
      return (await collect(env, 20, HER)).sample();
    });
    const [local, remote] = await Promise.all(samples);
    expect(distinct(local.map((row) => row.rewards))).toEqual([-1, 0]);
    expect(remote).toEqual(local);
  });

  test("an env without goals or without computeReward, and a recurrent policy, are refused", async () => {
    expect(() => new DQN("MlpPolicy", "CartPole-v1", HER)).toThrow(/achievedGoal and desiredGoal/);
    expect(() => new DQN("MlpLstmPolicy", new Counter(3), HER)).toThrow(/recurrent/);
    const { observationSpace, actionSpace, reset, step } = new Counter(3);
    const opened = await collect({ observationSpace, actionSpace, reset, step, first: 0 }, 3, HER);
    await expect(opened.sample()).rejects.toThrow(/needs the env's method computeReward/);
  });
});

describe("normalisation", () => {
  const ORDERS = {
    "a stack around VecNormalize": (env) => new VecFrameStack(new VecNormalize(env), 2),
    "VecNormalize around a stack": (env) => new VecNormalize(new VecFrameStack(env, 2)),
  };

  test.each(Object.keys(ORDERS))(
    "under %s, SAC stores raw stacks and draws them normalised",
    async (order) => {
      const steps = [1, 2, 3].map((i) => ({
        observation: [i, 10 * i, 100 * i],
        reward: 1000 * i,
        truncated: i === 3,
      }));
      const script = Object.assign(new Script(steps, new Box({ low: -1, high: 1, shape: [1] })), {
        observationSpace: new Box({ low: -1000, high: 1000, shape: [3] }),
        reset: () => ({ observation: [0, 0, 0] }),
      });
      const env = ORDERS[order](await makeVecEnv(() => script));
      const { model, sample } = openModel(SAC, "MlpPolicy", env, COLLECT);
      await model.learn(6);
      expect(model.replayBuffer.at(0).reward).toBe(1000);
      expect([...model.replayBuffer.at(2).observation]).toEqual([1, 10, 100, 2, 20, 200]);
      expect([...model.replayBuffer.at(2).nextObservation]).toEqual([2, 20, 200, 3, 30, 300]);

      // What the env itself now makes of the same episode.
      const normalize = env.venv instanceof VecNormalize ? env.venv : env;
      normalize.training = false;
      const expected = new Set();
      for (let observation = (await env.reset()).at(0); expected.size < 3;) {
        const { observations, rewards, infos } = await env.step([[0]]);
        const next = infos[0].terminalObservation ?? observations.at(0);
        expected.add(`${observation} ${Math.fround(rewards[0])} ${next}`);
        observation = next;
      }
      const rows = await sample();
      expect(new Set(rows.map((row) => `${row.observation} ${row.rewards} ${row.next}`))).toEqual(
        expected,
      );
    },
  );
});

test("a sequence and its burn-in are consecutive steps of one episode", async () => {
  const env = await makeVecEnv((index) => new Counter(7, 100 * index), { nEnvs: 2 });
  const [batchSize, sequenceLength, burnIn] = [96, 3, 2];
  const options = {
    sequenceLength,
    burnIn,
    nSteps: 2,
    policyKwargs: { netArch: [], lstmHiddenSize: 2 },
  };
  const { sample, trainer } = await collect(env, 28, options, "MlpLstmPolicy");
  const rows = await sample();
  const { input, burnIn: earlier } = trainer.sampler.slots;
  const column = (slot, pick) => [...slot.data].filter((_, row) => row % batchSize === pick);
  expect(distinct(rows.slice(0, batchSize).map((row) => row.observation % 100))).toEqual([
    0, 1, 2, 3, 4, 5, 6,
  ]);
  expect(rows.reduce((sum, row) => sum + row.weights, 0) / rows.length).toBeCloseTo(1, 5);

  for (let pick = 0; pick < batchSize; pick++) {
    const first = rows[pick].observation;
    const real = Math.min(burnIn, first % 100);
    expect(column(earlier.observations[0], pick).slice(burnIn - real)).toEqual(
      [first - 2, first - 1].slice(burnIn - real),
    );
    const starts = [earlier, input].flatMap(({ memory }) => column(memory.episodeStarts, pick));
    expect(starts).toEqual(starts.map((_, step) => (step === burnIn - real ? 1 : 0)));
    for (let step = 0; step < sequenceLength; step++) {
      const { observation, weights, nextRows, discounts } = rows[step * batchSize + pick];
      const left = 7 - (first % 100) - step;
      expect(weights > 0).toBe(left > 0);
      if (left <= 0) continue;
      expect(observation).toBe(first + step);
      expect(nextRows % batchSize).toBe(pick);
      expect(input.observations[0].data[nextRows]).toBe(observation + Math.min(2, left));
      expect(discounts).toBe(0.5 ** Math.min(2, left));
    }
  }
});
