import { appendFileSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import {
  ALGORITHMS,
  CheckpointCallback,
  DummyVecEnv,
  EvalCallback,
  PPO2,
  StopTrainingOnNoModelImprovement,
  StopTrainingOnRewardThreshold,
  VecNormalize,
  makeVecEnv,
} from "steady-rl";
import { expect, test } from "vitest";
import { inEveryFile, readJsonLines, readScalars, stepsOf } from "../../support/logs.js";
import { MaskedQuiz, Script, TINY } from "../../support/tasks.js";
import { temporaryFolder } from "../../support/temporary-folder.js";
import { cartPoleModel, episodesOf, paying, tinyModel } from "../../support/timed-envs.js";

/** Every 4 timesteps, an evaluation that scores the next of `rewards`. */
function scoring(rewards, options = {}) {
  return new EvalCallback(paying(...rewards), { evalFreq: 4, nEvalEpisodes: 1, ...options });
}

const timestepsOf = (evaluations) => evaluations.map(({ timesteps }) => timesteps);
const bestTimestep = async (folder) =>
  (await PPO2.load(join(folder, "best_model.zip"))).numTimesteps;

test.each([
  [4, [100, 200, 300, 400]],
  [3, [102, 201, 300, 402]],
])("evalFreq 100 on %i envs evaluates four times in 400 timesteps", async (nEnvs, steps) => {
  const callback = new EvalCallback(paying(1), { evalFreq: 100 });
  await tinyModel({ nEnvs }).learn(400, { callback });
  expect(timestepsOf(callback.evaluations)).toEqual(steps);
});

test("evalEveryEpisodes evaluates by episodes", async () => {
  const callback = new EvalCallback(paying(1), { evalEveryEpisodes: 3 });
  await tinyModel().learn(32, { callback });
  expect(timestepsOf(callback.evaluations)).toEqual([15, 30]);
});

test("evaluations within one rollout are each on disk at their own step", async () => {
  const tensorboardLog = temporaryFolder();
  const callback = scoring([1, 2, 3, 4, 5, 6], { evalFreq: 10 });
  await tinyModel({ nSteps: 64, tensorboardLog }).learn(64, { callback });
  expect(readScalars(join(tensorboardLog, "PPO2_1"), "eval/mean_reward")).toEqual(
    [1, 2, 3, 4, 5, 6].map((n) => [10 * n, n]),
  );
});

test("it keeps the best model and the history, and tells its callbacks", async () => {
  const bestModelSavePath = join(temporaryFolder(), "best");
  const [bests, all] = [[], []];
  const callback = scoring([-3, 5, 5, 2], {
    bestModelSavePath,
    callbackOnNewBest: ({ evaluation }) => bests.push(evaluation.meanReward),
    callbackAfterEval: ({ evaluationsSinceBest }) => all.push(evaluationsSinceBest),
  });
  await tinyModel().learn(16, { callback });
  expect([bests, all]).toEqual([
    [-3, 5],
    [0, 0, 1, 2],
  ]);
  expect([callback.bestMeanReward, callback.lastMeanReward]).toEqual([5, 2]);
  expect(await bestTimestep(bestModelSavePath)).toBe(8);
  expect(readJsonLines(join(bestModelSavePath, "evaluations.jsonl"))).toEqual(callback.evaluations);
});

test("after a resume a worse model does not replace the best, even one from past the checkpoint", async () => {
  const folder = temporaryFolder();
  const options = { bestModelSavePath: folder };
  const saving = new CheckpointCallback({ saveFreq: 8, savePath: folder });
  await tinyModel().learn(16, { callback: [saving, scoring([1, 2, 9, 3], options)] });
  appendFileSync(join(folder, "evaluations.jsonl"), '{"timesteps":2');

  const model = await PPO2.load(join(folder, "rl_model_8_steps.zip"), { env: episodesOf(5) });
  const callback = scoring([4, 5, 10, 0], options);
  await model.learn(8, { callback });
  expect(await bestTimestep(folder)).toBe(12);
  expect(readJsonLines(join(folder, "best_model.json"))[0].meanReward).toBe(9);
  const history = readJsonLines(join(folder, "evaluations.jsonl"));
  expect(history.map(({ meanReward }) => meanReward)).toEqual([1, 2, 4, 5]);
  await model.learn(8, { callback });
  expect(await bestTimestep(folder)).toBe(20);
});

test.each([
  ["a seeded VecEnv", () => makeVecEnv("CartPole-v1", { seed: 0 })],
  ["a VecEnv without a seed", () => makeVecEnv("CartPole-v1")],
])("on %s, a resumed run has the evaluations of an unbroken one", async (_, makeEnv) => {
  const evaluating = async () =>
    new EvalCallback(await makeEnv(), { evalFreq: 16, deterministic: false });
  const [whole, first, second] = [await evaluating(), await evaluating(), await evaluating()];
  await cartPoleModel().learn(64, { callback: whole });
  const half = await cartPoleModel().learn(32, { callback: first });
  const resumed = await PPO2.load(await half.serialize(), { env: "CartPole-v1" });
  await resumed.learn(32, { callback: second });
  expect([...first.evaluations, ...second.evaluations]).toEqual(whole.evaluations);
});

test("a new run in the same folder sets the old best model and history aside", async () => {
  const folder = temporaryFolder();
  await tinyModel().learn(8, { callback: scoring([1, 9], { bestModelSavePath: folder }) });
  await tinyModel().learn(8, { callback: scoring([2, 1], { bestModelSavePath: folder }) });
  expect(await bestTimestep(folder)).toBe(4);
  const kept = readdirSync(join(folder, "superseded")).map((name) => name.replace(/^\d+-/, ""));
  expect(kept.sort()).toEqual(["best_model.json", "best_model.zip", "evaluations.jsonl"]);
});

test("a model that was trained elsewhere sets the old best aside too, once", async () => {
  const folder = temporaryFolder();
  await tinyModel().learn(4, { callback: scoring([1], { bestModelSavePath: folder }) });
  const other = await tinyModel().learn(8);
  await other.learn(8, { callback: scoring([2, 3], { bestModelSavePath: folder }) });
  expect(await bestTimestep(folder)).toBe(16);
  const kept = readdirSync(join(folder, "superseded")).filter((name) => name.endsWith(".zip"));
  expect(kept).toHaveLength(1);
  expect((await PPO2.load(join(folder, "superseded", kept[0]))).numTimesteps).toBe(4);
});

test("the best model keeps the normaliser's statistics of its moment", async () => {
  const folder = temporaryFolder();
  const env = new VecNormalize(await makeVecEnv("Pendulum-v1"));
  const model = new PPO2("MlpPolicy", env, { ...TINY, batchSize: 8 });
  const act = (one) => one.predict([0.5, 0.5, 5], { deterministic: true }).action;
  let action;
  const callbackOnNewBest = () => ((action = act(model)), false);
  const options = { evalFreq: 12, nEvalEpisodes: 1, bestModelSavePath: folder, callbackOnNewBest };
  await model.learn(80, { callback: new EvalCallback("Pendulum-v1", options) });
  await model.learn(16);
  expect(act(await PPO2.load(join(folder, "best_model.zip")))).toEqual(action);
  expect(act(model)).not.toEqual(action);
});

test("it uses the env's masks", async () => {
  const callback = new EvalCallback(new MaskedQuiz(), {
    evalFreq: 4,
    deterministic: false,
    nEvalEpisodes: 30,
  });
  await new PPO2("MlpPolicy", new MaskedQuiz(), { ...TINY, batchSize: 8 }).learn(8, { callback });
  expect(callback.evaluations).toHaveLength(2);
});

test("training stops at a reward threshold", async () => {
  const callbackOnNewBest = new StopTrainingOnRewardThreshold({ rewardThreshold: 3 });
  const model = await tinyModel().learn(80, {
    callback: scoring([1, 2, 3], { callbackOnNewBest }),
  });
  expect([model.stopReason, model.numTimesteps]).toEqual(["callback", 12]);
  await expect(model.learn(8, { callback: callbackOnNewBest })).rejects.toThrow(/new EvalCallback/);
});

test.each([
  [0, 4 * 4],
  [3, 5 * 4],
])("training stops without improvement (minEvals %i)", async (minEvals, timesteps) => {
  const callbackAfterEval = new StopTrainingOnNoModelImprovement({
    maxNoImprovementEvals: 1,
    minEvals,
  });
  const model = await tinyModel().learn(80, {
    callback: scoring([1, 2, 2, 0], { callbackAfterEval }),
  });
  expect(model.numTimesteps).toBe(timesteps);
});

test("a stop for lack of improvement is refused where it would see only improvements", () => {
  const callbackOnNewBest = [new StopTrainingOnNoModelImprovement({ maxNoImprovementEvals: 1 })];
  expect(() => scoring([1], { callbackOnNewBest })).toThrow(/Give it as callbackAfterEval/);
});

test("the training env, or one that does not fit, is refused before any step", async () => {
  const bare = episodesOf(5);
  const env = new DummyVecEnv([() => bare]);
  const model = new PPO2("MlpPolicy", env, { ...TINY, batchSize: 8 });
  for (const same of [env, bare, new VecNormalize(env)]) {
    await expect(model.learn(8, { callback: new EvalCallback(same) })).rejects.toThrow(/trains on/);
  }
  await expect(model.learn(8, { callback: new EvalCallback("CartPole-v1") })).rejects.toThrow(
    /space/,
  );
  expect(model.numTimesteps).toBe(0);
  expect(() => new EvalCallback("CartPol-v1")).toThrow(/Did you mean/);
  expect(() => new EvalCallback(bare, { background: true })).toThrow(/another thread/);
});

test("learn's signal ends an evaluation that never would", async () => {
  const controller = new AbortController();
  const endless = Object.assign(new Script(), {
    reset: () => (controller.abort(), { observation: [0] }),
  });
  const callback = new EvalCallback(endless, { evalFreq: 4 });
  const model = await tinyModel().learn(80, { callback, signal: controller.signal });
  expect([model.stopReason, callback.evaluations]).toEqual(["signal", []]);
});

test("an evaluation that the signal cut short is made when the run goes on", async () => {
  const folder = temporaryFolder();
  const controller = new AbortController();
  const endless = Object.assign(new Script(), {
    reset: () => (controller.abort(), { observation: [0] }),
  });
  const stopped = await tinyModel().learn(16, {
    callback: new EvalCallback(endless, { evalFreq: 8, bestModelSavePath: folder }),
    signal: controller.signal,
  });
  const model = await PPO2.load(await stopped.serialize(), { env: episodesOf(5) });
  const told = { best: [], all: [] };
  const callback = scoring([2, 1], {
    evalFreq: 8,
    bestModelSavePath: folder,
    callbackOnNewBest: ({ model }) => void told.best.push(model.numTimesteps),
    callbackAfterEval: ({ numTimesteps }) => void told.all.push(numTimesteps),
  });
  await model.learn(undefined, { callback });
  expect(told).toEqual({ best: [8], all: [8, 16] });
  expect(timestepsOf(callback.evaluations)).toEqual([8, 16]);
  const best = await PPO2.load(join(folder, "best_model.zip"));
  expect(best.getParameters()).toEqual(stopped.getParameters());
  expect(readdirSync(folder)).not.toContain("owed_evaluation.txt");
});

test("in the background it gives the same scores, best model and weights", async () => {
  const run = async (background) => {
    const folder = temporaryFolder();
    const callback = new EvalCallback("CartPole-v1", {
      evalFreq: 20,
      bestModelSavePath: folder,
      background,
      deterministic: false,
    });
    const model = await cartPoleModel().learn(128, { callback });
    return {
      scores: callback.evaluations.map(({ timesteps, episodeRewards }) => [
        timesteps,
        episodeRewards,
      ]),
      best: (await PPO2.load(join(folder, "best_model.zip"))).getParameters(),
      last: model.getParameters(),
    };
  };
  const foreground = await run(false);
  expect(foreground.scores).toHaveLength(6);
  expect(await run(true)).toEqual(foreground);
});

const SPACES_ENV = new URL("../../support/spaces-env.js", import.meta.url);
const spacesEnv = (observations, actions) => ({
  module: SPACES_ENV,
  options: { observations, actions },
});

test.each([
  ["SAC", "MlpPolicy", "Pendulum-v1", { useSde: true }, false],
  ["PPO2", "MlpLstmPolicy", "Pendulum-v1", { nSteps: 8, batchSize: 8 }, true],
  ["DQN", "MlpPolicy", "CartPole-v1", {}, false],
  ["A2C", "MultiInputPolicy", spacesEnv("Tuple", "Discrete with masks"), {}, false],
])(
  "the background thread plays %s with %s as the model does",
  async (name, policy, source, options, deterministic) => {
    const callbacks = [false, true].map(
      (background) =>
        new EvalCallback(source, { evalFreq: 8, nEvalEpisodes: 1, background, deterministic }),
    );
    const env = new VecNormalize(await makeVecEnv(source, { seed: 0 }));
    const model = new ALGORITHMS[name.toLowerCase()](policy, env, { seed: 0, ...options });
    await model.learn(16, { callback: callbacks });
    const [foreground, background] = callbacks.map(({ evaluations }) =>
      evaluations.map(({ meanReward }) => meanReward),
    );
    expect(foreground).toHaveLength(2);
    expect(background).toEqual(foreground);
  },
);

test("a background result that came after the checkpoint is logged again on a resume", async () => {
  const folder = temporaryFolder();
  const evaluating = () =>
    new EvalCallback("CartPole-v1", { evalFreq: 32, logPath: folder, background: true });
  const saving = new CheckpointCallback({ saveFreq: 32, savePath: folder });
  await cartPoleModel({ logDir: folder, tensorboardLog: folder }).learn(96, {
    callback: [evaluating(), saving],
  });
  const model = await PPO2.load(join(folder, "rl_model_64_steps.zip"), { env: "CartPole-v1" });
  await model.learn(undefined, { callback: evaluating() });
  expect(stepsOf(join(folder, "PPO2_1"), "eval/mean_reward")).toEqual(inEveryFile([32, 64, 96]));
});

test("background evaluations that a crash left unfinished are made when the run goes on", async () => {
  const [folder, other] = [temporaryFolder(), temporaryFolder()];
  const evaluating = (path, background) =>
    new EvalCallback("CartPole-v1", { evalFreq: 8, bestModelSavePath: path, background });
  const scores = ({ evaluations }) => evaluations.map((one) => [one.timesteps, one.episodeRewards]);
  const whole = evaluating(other, false);
  await cartPoleModel().learn(32, { callback: whole });

  const crashed = cartPoleModel();
  const crash = ({ numTimesteps }) => numTimesteps < 20 || Promise.reject(new Error("crash"));
  await expect(
    crashed.learn(32, { callback: [evaluating(folder, true), crash] }),
  ).rejects.toThrow();
  const model = await PPO2.load(await crashed.serialize(), { env: "CartPole-v1" });
  const callback = evaluating(folder, true);
  await model.learn(undefined, { callback });
  expect(scores(callback)).toEqual(scores(whole));
  expect(readdirSync(folder)).not.toContain("unfinished_evaluations");
});

test("a background failure rejects learn", async () => {
  const callback = new EvalCallback("Pendulum-v1", { evalFreq: 8, background: true });
  await expect(cartPoleModel().learn(32, { callback })).rejects.toThrow(/background.*action space/);
});

test("an env that ends the background thread rejects learn, and names the exit code", async () => {
  const module = join(temporaryFolder(), "env.mjs");
  writeFileSync(module, "export default () => process.exit(7);");
  const callback = new EvalCallback({ module }, { evalFreq: 8, background: true });
  await expect(cartPoleModel().learn(32, { callback })).rejects.toThrow(
    "A background evaluation failed: its thread exited with code 7",
  );
});
