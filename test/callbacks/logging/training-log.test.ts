import {
  appendFileSync,
  readFileSync,
  readdirSync,
  rmSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import {
  A2C,
  CheckpointCallback,
  CheckpointError,
  EvalCallback,
  LogError,
  PPO2,
  VecFrameStack,
  VecNormalize,
  makeVecEnv,
} from "steady-rl";
import { expect, onTestFinished, test, vi } from "vitest";
import { isLocked } from "../../../callbacks/logging/run-folder.js";
import { TrainingLog } from "../../../callbacks/logging/training-log.js";
import { catchWarnings } from "../../support/busy-files.js";
import { inEveryFile, memoryWriter, readCsv, readJsonLines, stepsOf } from "../../support/logs.js";
import { Script } from "../../support/tasks.js";
import { temporaryFolder } from "../../support/temporary-folder.js";
import { cartPoleModel, episodesOf, tinyModel } from "../../support/timed-envs.js";

function logFolders() {
  const root = temporaryFolder();
  return { root, run: join(root, "PPO2_1"), options: { tensorboardLog: root, logDir: root } };
}

function printedTo(stream) {
  const write = vi.spyOn(stream, "write").mockReturnValue(true);
  onTestFinished(() => write.mockRestore());
  return () => write.mock.calls.map(([text]) => text).join("");
}

test("rows have Stable-Baselines3's keys, and means over the last episodes", async () => {
  const writer = memoryWriter();
  const steps = [1, 2, 3, 4, 5, 6, 7, 9].map((reward) => ({
    reward,
    terminated: true,
    info: { is_success: reward > 7 },
  }));
  await tinyModel({ env: () => new Script(steps), statsWindowSize: 2 }).learn(8, {
    logWriters: [writer],
  });
  expect(writer.rows).toHaveLength(1);
  expect(writer.rows[0]).toMatchObject({
    "rollout/ep_rew_mean": 8,
    "rollout/ep_len_mean": 1,
    "rollout/success_rate": 0.5,
    "time/iterations": 1,
    "time/total_timesteps": 8,
  });
  const train = [
    "approx_kl",
    "clip_fraction",
    "entropy_loss",
    "explained_variance",
    "learning_rate",
    "policy_gradient_loss",
    "value_loss",
    "n_updates",
  ];
  expect(Object.keys(writer.rows[0])).toEqual(
    expect.arrayContaining(["time/fps", ...train.map((name) => `train/${name}`)]),
  );
});

test("values from infos and from callbacks reach the logs", async () => {
  const writer = memoryWriter();
  const env = () => episodesOf(4, { info: { cash: 2 } }, { info: { cash: 10, cause: "broke" } });
  const callback = {
    onUpdate: ({ logger, numTimesteps }) => logger.record("my/value", numTimesteps),
  };
  await tinyModel({ env }).learn(8, { logWriters: [writer], callback });
  // (2 + 2 + 2 + 10) / 4 over steps; 10 at the end of each episode.
  expect(writer.rows[0]).toMatchObject({
    "info/cash": 4,
    "episode/cash": 10,
    "episode/cause": "broke",
    "my/value": 8,
  });
});

test("A2C logs every 100 updates by default, and at the end", async () => {
  const writer = memoryWriter();
  const model = new A2C("MlpPolicy", episodesOf(5), { policyKwargs: { netArch: [4] } });
  await model.learn(520, { logWriters: [writer] });
  await model.learn(20, { logWriters: [writer], logInterval: 3 });
  expect(writer.rows.map(({ timestep }) => timestep)).toEqual([500, 520, 525, 540]);
});

test("nothing is printed unless asked", async () => {
  const [out, err] = [printedTo(process.stdout), printedTo(process.stderr)];
  await tinyModel(logFolders().options).learn(8);
  expect(out() + err()).toBe("");
  await tinyModel({ verbose: 1 }).learn(8, { progressBar: true });
  expect(out()).toMatch(/\| {4}ep_rew_mean +\| 5 +\|/);
  expect(err()).toMatch(/100% \| 8\/8 steps \| \d+\/s \| reward 5/);
});

test("the progress bar's percentage agrees with its counts when training goes on", async () => {
  const err = printedTo(process.stderr);
  const model = await tinyModel().learn(8);
  await model.learn(8, { progressBar: true });
  expect(err()).toContain("50% | 8/16 steps");
});

test("the progress bar gives no time left before it can know one", async () => {
  const err = printedTo(process.stderr);
  await tinyModel().learn(8, { progressBar: true, callback: { onTrainingStart: () => false } });
  expect(err()).toMatch(/0\/8 steps .* \? left/);
});

test("each run gets a subfolder, and keeps it until it is given another name", async () => {
  const { root, options } = logFolders();
  const model = await tinyModel(options).learn(8);
  await tinyModel(options).learn(8);
  for (const tbLogName of ["tuned", undefined, "tuned"]) await model.learn(8, { tbLogName });
  expect(readdirSync(root).sort()).toEqual(["PPO2_1", "PPO2_2", "tuned_1"]);
  expect(stepsOf(join(root, "tuned_1"), "train/loss")).toEqual(inEveryFile([16, 24, 32]));
});

test("over two learn calls, steps never go back and end at the last", async () => {
  const { run, options } = logFolders();
  const model = tinyModel({ ...options, nSteps: 64 });
  await model.learn(128);
  await model.learn(128);
  for (const key of Object.keys(readCsv(run)[0])) {
    expect(stepsOf(run, key)).toEqual(inEveryFile([64, 128, 192, 256]));
  }
  expect(readdirSync(run).filter((name) => name.includes("tfevents"))).toHaveLength(1);
  expect(readJsonLines(join(run, "log.jsonl"))[1].hyperparameters).toMatchObject({
    algorithm: "PPO2",
    nSteps: 64,
    "policyKwargs.netArch": "[8]",
  });
});

test("the hyperparameters tell apart runs that differ in their policy or their env's wrappers", async () => {
  const { run, options } = logFolders();
  const env = new VecNormalize(new VecFrameStack(await makeVecEnv("CartPole-v1"), 3));
  await new A2C("MlpPolicy", env, options).learn(5, { tbLogName: "PPO2" });
  const { hyperparameters } = readJsonLines(join(run, "log.jsonl")).find(
    (row) => row.hyperparameters,
  );
  expect(hyperparameters).toMatchObject({ policy: "MlpPolicy", normalize: true, frameStack: 3 });
});

const withoutClock = (rows) =>
  rows.map((row) => ({ ...row, "time/fps": "", "time/time_elapsed": "" }));

test.each([16, 48, 64, 128])(
  "resumed from timestep %i, twice, the logs are an unbroken run's",
  async (from) => {
    catchWarnings();
    const { root, run, options } = logFolders();
    const savePath = temporaryFolder();
    const callback = () => [
      new CheckpointCallback({ saveFreq: 16, savePath }),
      new EvalCallback("CartPole-v1", { evalFreq: 16, nEvalEpisodes: 1 }),
    ];
    await cartPoleModel(options).learn(128, { callback: callback() });
    const unbroken = readCsv(run);

    for (let crash = 0; crash < 2; crash++) {
      for (const name of readdirSync(run))
        if (name.includes(".")) appendFileSync(join(run, name), '1,"cut');
      const model = await PPO2.load(join(savePath, `rl_model_${from}_steps.zip`), {
        env: "CartPole-v1",
      });
      await model.learn(undefined, { callback: callback() });
      expect(withoutClock(readCsv(run))).toEqual(withoutClock(unbroken));
      expect(stepsOf(run, "train/loss")).toEqual(inEveryFile([32, 64, 96, 128]));
      expect(stepsOf(run, "eval/mean_reward")).toEqual(
        inEveryFile([16, 32, 48, 64, 80, 96, 112, 128]),
      );
    }
    expect(readdirSync(root)).toEqual(["PPO2_1"]);
  },
);

test("rows that a resume drops are kept in a copy, and a save in onUpdate leaves no gap", async () => {
  const { root, run, options } = logFolders();
  const onUpdate = ({ model, numTimesteps }) => model.save(join(root, `${numTimesteps}`));
  await cartPoleModel(options).learn(128, { callback: { onUpdate } });
  const whole = readFileSync(join(run, "progress.csv"), "utf8");
  await (await PPO2.load(join(root, "32"), { env: "CartPole-v1" })).learn(32);
  expect(stepsOf(run, "train/loss")).toEqual(inEveryFile([32, 64]));
  const copy = readdirSync(join(run, "superseded")).find((name) => name.endsWith(".csv"));
  expect(readFileSync(join(run, "superseded", copy), "utf8")).toBe(whole);
});

test.each(["logDir", "tensorboardLog"])(
  "a branch with other settings leaves the rows of an earlier one in its %s",
  async (option) => {
    const root = temporaryFolder();
    const base = await (await cartPoleModel({ [option]: root }).learn(32)).serialize();
    for (const changes of [{ gamma: 0.5 }, { gamma: 0.6 }, {}]) {
      await (await PPO2.load(base, { env: "CartPole-v1", ...changes })).learn(32);
    }
    expect(readdirSync(root)).toEqual(["PPO2_1", "PPO2_2", "PPO2_3"]);
    expect(readdirSync(join(root, "PPO2_1"))).not.toContain("superseded");
  },
);

test("after a crash, a run keeps its folder even if it is given other settings", async () => {
  const { root, run, options } = logFolders();
  const model = await cartPoleModel(options).learn(32);
  const saved = await model.serialize();
  await model.learn(64);
  writeFileSync(join(run, ".writing"), `${process.pid}`);
  await (await PPO2.load(saved, { env: "CartPole-v1", gamma: 0.5 })).learn(32);
  expect(readdirSync(root)).toEqual(["PPO2_1"]);
  expect(stepsOf(run, "train/loss")).toEqual(inEveryFile([32, 64]));
});

test("a lock from before the last boot is stale, though another process has its id", () => {
  const folder = temporaryFolder();
  writeFileSync(join(folder, ".writing"), `${process.ppid}`);
  expect(isLocked(folder)).toBe(true);
  utimesSync(join(folder, ".writing"), 1, 1);
  expect(isLocked(folder)).toBe(false);
});

test("a loaded model leaves another run's folder of the same name alone", async () => {
  const { root, run, options } = logFolders();
  const saved = await (await cartPoleModel(options).learn(32)).serialize();
  rmSync(run, { recursive: true });
  await cartPoleModel({ ...options, seed: 1 }).learn(96);
  await (await PPO2.load(saved, { env: "CartPole-v1" })).learn(32);
  expect(stepsOf(run, "train/loss")).toEqual(inEveryFile([32, 64, 96]));
  expect(stepsOf(join(root, "PPO2_2"), "train/loss")).toEqual(inEveryFile([64]));
});

test("a copy that trains while the run is still going gets a folder of its own", async () => {
  const { root, run, options } = logFolders();
  const model = await cartPoleModel(options).learn(32);
  const copy = await PPO2.load(await model.serialize(), { env: "CartPole-v1" });
  await model.learn(64, { callback: { onUpdate: () => copy.learn(32) } });
  expect(stepsOf(run, "train/loss")).toEqual(inEveryFile([32, 64, 96]));
  expect(stepsOf(join(root, "PPO2_2"), "train/loss")).toEqual(inEveryFile([64, 96]));
});

test("rows reach the disk while training goes on, and when it fails", async () => {
  const { run, options } = logFolders();
  const onStep = async ({ numTimesteps }) => {
    if (numTimesteps === 9) await vi.waitFor(() => expect(readCsv(run)).toHaveLength(1), 60_000);
    if (numTimesteps === 20) throw new Error("boom");
  };
  await expect(tinyModel(options).learn(80, { callback: onStep })).rejects.toThrow("boom");
  expect(stepsOf(run, "train/loss")).toEqual(inEveryFile([8, 16]));
});

test("a folder that cannot be made gives a clear error", async () => {
  const logDir = join(temporaryFolder(), "file");
  writeFileSync(logDir, "");
  await expect(tinyModel({ logDir }).learn(8)).rejects.toThrow(LogError);
});

test("a saved state cannot steer logs out of their folder", () => {
  const log = new TrainingLog(tinyModel());
  const files = { subfolder: "../elsewhere_1", marks: {} };
  expect(() => log.setState({ ...log.getState(), files })).toThrow(CheckpointError);
});
