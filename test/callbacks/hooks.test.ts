import { setImmediate } from "node:timers/promises";
import {
  BaseCallback,
  CallbackList,
  EveryNTimesteps,
  OptionError,
  StopTrainingOnMaxEpisodes,
  StopTrainingOnTime,
} from "steady-rl";
import { expect, onTestFinished, test, vi } from "vitest";
import { Hooks } from "../../callbacks/hooks.js";
import { episodesOf, tinyModel } from "../support/timed-envs.js";

const HOOKS = [
  "TrainingStart",
  "RolloutStart",
  "EpisodeEnd",
  "Step",
  "RolloutEnd",
  "Update",
  "TrainingEnd",
];

test.each(["sync", "async"])("%s hooks fire in order, with the model's counters", async (kind) => {
  const calls = [];
  const hook = (name) => (event) => {
    const note = () => calls.push(`${name} ${event.numTimesteps} ${event.numEpisodes}`);
    return kind === "sync" ? note() : setImmediate().then(note);
  };
  const callback = Object.fromEntries(HOOKS.map((name) => [`on${name}`, hook(name)]));
  await tinyModel({ nEnvs: 2, nSteps: 4, env: () => episodesOf(3) }).learn(8, { callback });
  expect(calls).toEqual([
    ...["TrainingStart 0 0", "RolloutStart 0 0", "Step 2 0", "Step 4 0"],
    ...["EpisodeEnd 6 2", "EpisodeEnd 6 2", "Step 6 2", "Step 8 2"],
    ...["RolloutEnd 8 2", "Update 8 2", "TrainingEnd 8 2"],
  ]);
});

test("classes, objects, functions and nested lists are called in the order given", async () => {
  const calls = [];
  class Named extends BaseCallback {
    name = "class";
    onStep() {
      calls.push(this.name);
    }
  }
  const slow = () => setImmediate().then(() => calls.push("async"));
  const callback = [
    new Named(),
    [slow, new CallbackList([{ onStep: () => calls.push("object") }])],
    () => false,
  ];
  await tinyModel().learn(8, { callback });
  expect(calls).toEqual(["class", "async", "object"]);
});

test("hooks that are not async cost no promise", () => {
  expect(new Hooks([() => 1, () => {}]).call("onStep", {})).toBeUndefined();
});

test("events hold the step, the episode and the env", async () => {
  const model = tinyModel({ env: () => episodesOf(2, { reward: 3, info: { cash: 7 } }) });
  const seen = {};
  const callback = {
    onStep: ({ rewards, infos, dones }) => (seen.step ??= [rewards[0], infos[0].cash, dones[0]]),
    onEpisodeEnd: async ({ env, envIndex, episode }) =>
      (seen.episode ??= [episode.reward, episode.length, await env.getAttr("resets", [envIndex])]),
    onUpdate: ({ metrics }) => (seen.learningRate = metrics.learningRate),
  };
  await model.learn(8, { callback });
  expect(seen).toEqual({
    step: [3, 7, false],
    episode: [6, 2, [2]],
    learningRate: expect.closeTo(3e-4, 8),
  });
});

test.each([
  ["onTrainingStart", 0],
  ["onRolloutStart", 0],
  ["onStep", 1],
  ["onEpisodeEnd", 5],
  ["onRolloutEnd", 8],
  ["onUpdate", 8],
])("false from %s stops training at timestep %i", async (hook, timestep) => {
  for (const stop of [() => false, async () => false]) {
    const model = await tinyModel().learn(80, { callback: { [hook]: stop } });
    expect([model.stopReason, model.numTimesteps]).toEqual(["callback", timestep]);
  }
});

test("a hook's error rejects learn, and every onTrainingEnd still runs", async () => {
  const ends = [];
  const failing = (message) => () => Promise.reject(new Error(message));
  const callback = [
    { onStep: failing("first"), onTrainingEnd: failing("second") },
    { onTrainingEnd: ({ stopReason }) => ends.push(stopReason) },
  ];
  await expect(tinyModel().learn(8, { callback })).rejects.toThrow("first");
  expect(ends).toEqual(["error"]);
});

class Misspelt extends BaseCallback {
  onTrainEnd() {}
}

test.each([
  [{ on_step() {} }, /"on_step".*Did you mean "onStep"/],
  [{ _on_step() {} }, /Did you mean "onStep"/],
  [{ onstep() {} }, /Did you mean "onStep"/],
  [[[new Misspelt()]], /Did you mean "onTrainingEnd"/],
  [Misspelt, /Pass new Misspelt/],
  [{ onStep: 3 }, /onStep is 3 but must be a function/],
  [{ saveFreq: 3 }, /must be a function, an array/],
  [null, /The callback is null/],
])("the callback %o is refused before any step", async (callback, message) => {
  const model = tinyModel();
  await expect(model.learn(8, { callback })).rejects.toThrow(message);
  expect(model.numTimesteps).toBe(0);
});

test("EveryNTimesteps keeps its rhythm across learn calls, in timesteps or episodes", async () => {
  const [bySteps, byEpisodes] = [[], []];
  const callback = () => [
    new EveryNTimesteps({ nSteps: 11, callback: (event) => bySteps.push(event.numTimesteps) }),
    new EveryNTimesteps({ nEpisodes: 4, callback: (event) => byEpisodes.push(event.numTimesteps) }),
  ];
  const model = tinyModel({ nEnvs: 2 });
  await model.learn(16, { callback: callback() });
  await model.learn(32, { callback: callback() });
  expect(bySteps).toEqual([12, 22, 34, 44]);
  expect(byEpisodes).toEqual([20, 40]);
});

test("EveryNTimesteps passes on a stop, and refuses hooks that it would never call", async () => {
  const callback = new EveryNTimesteps({ nSteps: 3, callback: async () => false });
  expect((await tinyModel().learn(80, { callback })).numTimesteps).toBe(3);
  expect(() => new EveryNTimesteps({ nSteps: 3, callback: { onUpdate() {} } })).toThrow(
    OptionError,
  );
});

test("StopTrainingOnMaxEpisodes counts over envs and learn calls", async () => {
  const model = await tinyModel({ nEnvs: 2 }).learn(16);
  await model.learn(800, { callback: new StopTrainingOnMaxEpisodes({ maxEpisodes: 6 }) });
  expect([model.numEpisodes, model.numTimesteps]).toEqual([6, 30]);
});

test("StopTrainingOnTime stops at its deadline, which later learn calls keep", async () => {
  const model = tinyModel();
  const clock = vi.spyOn(performance, "now").mockImplementation(() => model.numTimesteps * 1000);
  onTestFinished(() => clock.mockRestore());
  const callback = new StopTrainingOnTime({ seconds: 12 });
  await model.learn(8, { callback });
  await model.learn(800, { callback });
  expect([model.stopReason, model.numTimesteps]).toEqual(["callback", 12]);
});
