import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import {
  CheckpointCallback,
  EvalCallback,
  PPO2,
  VecMonitor,
  VecVideoRecorder,
  makeVecEnv,
} from "steady-rl";
import { expect, test, vi } from "vitest";
import { catchWarnings, failWith } from "../../support/busy-files.js";
import { inEveryFile, memoryWriter, readJsonLines, stepsOf } from "../../support/logs.js";
import { TINY } from "../../support/tasks.js";
import { temporaryFolder } from "../../support/temporary-folder.js";
import { cartPoleModel, episodesOf, paying, tinyModel } from "../../support/timed-envs.js";

function logFolders() {
  const root = temporaryFolder();
  return { root, run: join(root, "PPO2_1"), options: { tensorboardLog: root, logDir: root } };
}

test.each([
  ["EBUSY", "appendFileSync", /progress\.csv$/],
  ["EPERM", "renameSync", /progress\.csv$/],
  ["ENOSPC", "appendFileSync", /log\.jsonl$/],
  ["EBUSY", "appendFileSync", /tfevents/],
  ["EBUSY", "writeFileSync", /\.writing$/],
  ["EBUSY", "rmSync", /\.writing$/],
])("%s from %s on %s costs neither the run nor a row", async (code, name, paths) => {
  catchWarnings();
  const { root, run, options } = logFolders();
  const { failures } = failWith(code, name, paths, 4);
  const callback = new CheckpointCallback({ saveFreq: 8, savePath: join(root, "saves") });
  await tinyModel(options).learn(24, { callback });
  expect(failures()).toBe(4);
  expect(stepsOf(run, "train/loss")).toEqual(inEveryFile([8, 16, 24]));
});

test("a CSV that is open past the end of training gets its rows when it is closed", async () => {
  const warnings = catchWarnings();
  const { run, options } = logFolders();
  const model = await tinyModel(options).learn(8);
  const { free } = failWith("EBUSY", "appendFileSync", /progress\.csv$/);
  await model.learn(8);
  await model.learn(8);
  await PPO2.load(await model.serialize());
  expect(warnings).toEqual([expect.stringMatching(/progress\.csv: EBUSY.*rows wait/)]);
  free();
  await vi.waitFor(() => expect(stepsOf(run, "train/loss").csv).toEqual([8, 16, 24]), 60_000);
});

test("a resumed run fills in the rows that its CSV never got, also if it is still open", async () => {
  catchWarnings();
  const { run, options } = logFolders();
  const saved = await (await cartPoleModel(options).learn(96)).serialize();
  const csv = join(run, "progress.csv");
  const whole = readFileSync(csv, "utf8");
  writeFileSync(csv, whole.split("\n").slice(0, 2).join("\n") + "\n");
  failWith("EBUSY", "openSync", /progress\.csv$/, 2);
  await (await PPO2.load(saved, { env: "CartPole-v1" })).learn(32);
  expect(readFileSync(csv, "utf8").slice(0, whole.length)).toBe(whole);
  expect(stepsOf(run, "train/loss")).toEqual(inEveryFile([32, 64, 96, 128]));
});

test("rows that still wait when the program ends go to a file that is named", () => {
  const folder = temporaryFolder();
  const module = new URL("../../../build/callbacks/logging/writers/csv-writer.js", import.meta.url);
  const script = `import { mkdirSync } from "node:fs";
    import { CsvWriter } from "${module}";
    const writer = new CsvWriter("progress.csv");
    mkdirSync("progress.csv");
    writer.write(new Map([["a", 5]]), 8);
    writer.flush();`;
  const { status, stderr } = spawnSync(process.execPath, ["--input-type=module", "-e", script], {
    cwd: folder,
    encoding: "utf8",
  });
  expect(status).toBe(0);
  const rest = /rows of .* are in (.*)\./.exec(stderr)[1];
  expect(readFileSync(rest, "utf8")).toBe("time/total_timesteps,a\n8,5\n");
});

test("a run whose table and progress bar nobody reads any more goes on to its end", async () => {
  const module = new URL("../../../dist/entries/index.js", import.meta.url);
  const script = `import { PPO2 } from "${module}";
    const model = new PPO2("MlpPolicy", "CartPole-v1", { verbose: 1, nSteps: 64, nEpochs: 1 });
    await model.learn(128, { progressBar: true });
    await model.save("model");`;
  const cwd = temporaryFolder();
  const child = spawn(process.execPath, ["--input-type=module", "-e", script], { cwd });
  child.stdout.destroy();
  child.stderr.destroy();
  expect(await once(child, "exit")).toEqual([0, null]);
  expect(readdirSync(cwd)).toEqual(["model.zip"]);
});

test("a writer of the user's that fails is reported once, and the others get every row", async () => {
  const warnings = catchWarnings();
  const writer = memoryWriter();
  const throws = { write: () => JSON.parse("{") };
  const rejects = { write: () => Promise.reject(new Error("offline")) };
  await tinyModel().learn(16, { logWriters: [throws, rejects, writer] });
  expect(writer.rows).toHaveLength(2);
  expect(warnings).toEqual([expect.stringMatching(/JSON/), expect.stringMatching(/offline/)]);
});

test("busy evaluation files lose no evaluation and no best model", async () => {
  catchWarnings();
  const folder = temporaryFolder();
  failWith("EBUSY", "appendFileSync", /evaluations\.jsonl$/, 2);
  failWith("EPERM", "rename", /best_model\.zip$/, 2);
  const options = { evalFreq: 4, nEvalEpisodes: 1, bestModelSavePath: folder };
  await tinyModel().learn(16, { callback: new EvalCallback(paying(1, 4, 3, 2), options) });
  const history = readJsonLines(join(folder, "evaluations.jsonl"));
  expect(history.map(({ meanReward }) => meanReward)).toEqual([1, 4, 3, 2]);
  expect((await PPO2.load(join(folder, "best_model.zip"))).numTimesteps).toBe(8);
});

test("a checkpoint that cannot take its name is kept under another, and training goes on", async () => {
  const warnings = catchWarnings();
  const savePath = temporaryFolder();
  const { free } = failWith("EIO", "rename", /\.tmp$/);
  const saving = new CheckpointCallback({ saveFreq: 4, savePath, keepLast: 1 });
  await tinyModel().learn(8, {
    callback: [saving, (step) => void (step.numTimesteps > 4 && free())],
  });
  const kept = /The finished file is (.*?\.zip)/.exec(warnings[0])[1];
  expect((await PPO2.load(kept)).numTimesteps).toBe(4);
  expect(readdirSync(savePath)).toHaveLength(2);
});

test("a busy monitor file loses no episode", async () => {
  catchWarnings();
  const env = new VecMonitor(await makeVecEnv(() => episodesOf(2)), temporaryFolder());
  const { failures } = failWith("EBUSY", "appendFileSync", /monitor\.csv$/, 2);
  await new PPO2("MlpPolicy", env, { ...TINY, batchSize: 8 }).learn(8);
  await env.close();
  expect(failures()).toBe(2);
  expect(readFileSync(env.paths[0], "utf8").match(/^2,2,/gm)).toHaveLength(4);
});

test("a video that cannot be written ends, and the run does not", async () => {
  const warnings = catchWarnings();
  const env = new VecVideoRecorder(await makeVecEnv("CartPole-v1"), temporaryFolder());
  await env.reset();
  failWith("ENOSPC", "writeSync", /^\d+$/, 1);
  await env.step([0]);
  await env.close();
  expect(warnings).toEqual([expect.stringMatching(/ENOSPC.*video ends/)]);
});

test("two recorders that start at once write two videos", async () => {
  const folder = temporaryFolder();
  const envs = [await makeVecEnv("CartPole-v1"), await makeVecEnv("CartPole-v1")].map(
    (env) => new VecVideoRecorder(env, folder),
  );
  await Promise.all(envs.map((env) => env.reset()));
  await Promise.all(envs.map((env) => env.close()));
  expect(readdirSync(folder)).toHaveLength(2);
});
