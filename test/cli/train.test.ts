import {
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { linear, loadModel } from "steady-rl";
import { describe, expect, test } from "vitest";
import { cli, startCli } from "../support/cli.js";
import { temporaryFolder } from "../support/temporary-folder.js";

const LIBRARY = new URL("../../dist/vec-env/index.js", import.meta.url);
const SHORT = "train --env CartPole-v1 --timesteps 1024 --n-epochs 1 --seed 0";

const readJson = (...path: string[]) => JSON.parse(readFileSync(join(...path), "utf8"));
const weightsOf = async (...path: string[]) =>
  (await loadModel(join(...path, "model.zip"))).getParameters();
const checkpointsOf = (run: string) => {
  const folder = join(run, "checkpoints");
  return existsSync(folder) ? readdirSync(folder).filter((name) => name.endsWith(".zip")) : [];
};

async function succeeds(cwd: string, args: string) {
  const result = await cli(cwd, args);
  expect(result, result.stderr).toMatchObject({ status: 0 });
  return result;
}

async function fails(cwd: string, args: string, message: RegExp) {
  const { status, stdout, stderr } = await cli(cwd, args);
  expect(stderr).toMatch(message);
  expect(stderr).not.toMatch(/^\s+at /m);
  expect([status, stdout]).toEqual([1, ""]);
}

function loggedTimesteps(run: string): number[] {
  const [header, ...rows] = readFileSync(join(run, "logs/PPO2_1/progress.csv"), "utf8")
    .trim()
    .split(/\r?\n/);
  const column = header.split(",").indexOf("time/total_timesteps");
  return rows.map((row) => Number(row.split(",")[column]));
}

test("a run's folder holds its models, logs and settings, and those repeat the run", async () => {
  const cwd = temporaryFolder();
  const flags =
    "--timesteps 1024 --net-arch 16,8 --no-normalize-advantage --eval-freq 512 --save-freq 256 --keep-last 2";
  await succeeds(cwd, `train --algo PPO --env CartPole-v1 ${flags}`);

  const run = join(cwd, "runs", "PPO2-CartPole-v1_1");
  expect(readdirSync(run)).toEqual([
    "best_model.json",
    "best_model.zip",
    "checkpoints",
    "config.json",
    "diagnosis.json",
    "logs",
    "model.zip",
    "versions.json",
  ]);
  expect(checkpointsOf(run)).toHaveLength(2);
  expect(readdirSync(join(run, "logs/PPO2_1")).join()).toMatch(
    /events\.out.*log\.jsonl,progress\.csv/,
  );
  expect(readJson(run, "versions.json").node).toBe(process.versions.node);
  expect(readJson(run, "config.json")).toMatchObject({
    nEnvs: 8,
    learningRate: linear(1e-3, 0),
    normalizeAdvantage: false,
    policyKwargs: { netArch: [16, 8] },
  });

  const again = await succeeds(cwd, `train --quiet --config ${run}/config.json`);
  expect(again.stdout + again.stderr).toBe("");
  expect(await weightsOf(cwd, "runs", "PPO2-CartPole-v1_2")).toEqual(await weightsOf(run));

  const { stdout } = await succeeds(cwd, `eval ${run}/model --episodes 3 --json`);
  expect(JSON.parse(stdout).episodeRewards).toHaveLength(3);
});

test("a config file takes the preset's place, and eval plays the env with its options", async () => {
  const cwd = temporaryFolder();
  const yaml =
    "algo: a2c\nenv: Pendulum-v1\ntimesteps: 1e9\nframeStack: 2\nenvOptions: { maxEpisodeSteps: 7 }";
  writeFileSync(join(cwd, "a2c.yml"), yaml);
  await succeeds(cwd, "train --config a2c.yml --timesteps 50 --normalize --out run");
  expect(readJson(cwd, "run/config.json")).toMatchObject({
    nEnvs: 1,
    timesteps: 50,
    normalize: true,
  });
  const { stdout } = await succeeds(cwd, "eval run --episodes 2 --json");
  expect(JSON.parse(stdout).episodeLengths).toEqual([7, 7]);
});

describe("--resume", () => {
  const LONG =
    "train --env Pendulum-v1 --normalize --timesteps 12000 --n-steps 100 --batch-size 100 --n-epochs 2 --seed 1 --save-freq 1000 --learning-rate lin_1e-3";

  test("after Ctrl-C and SIGTERM gives the weights and the log of an unbroken run", async () => {
    const cwd = temporaryFolder();
    const run = join(cwd, "broken");
    await succeeds(cwd, `${LONG} --out whole`);

    const stages = [
      ["SIGINT", 130, `${LONG} --vec-env subproc`],
      ["SIGTERM", 143, "train --resume"],
    ] as const;
    for (const [signal, status, args] of stages) {
      const before = checkpointsOf(run).length;
      const training = startCli(cwd, `${args} --out broken`);
      await training.until(() => checkpointsOf(run).length > before);
      training.kill(signal);
      expect(await training.ended).toMatchObject({
        status,
        stdout: expect.stringContaining("--resume"),
      });
      expect((await loadModel(join(run, "model.zip"))).numTimesteps).toBeLessThan(12000);
    }
    await succeeds(cwd, "train --resume --out broken");

    expect(await weightsOf(run)).toEqual(await weightsOf(cwd, "whole"));
    const timesteps = loggedTimesteps(run);
    expect(timesteps).toEqual(timesteps.toSorted((a, b) => a - b));
    expect(timesteps).toEqual(expect.arrayContaining(loggedTimesteps(join(cwd, "whole"))));
  });

  test("passes over a damaged checkpoint, and stops if none is good", async () => {
    const cwd = temporaryFolder();
    const run = join(cwd, "run");
    await succeeds(cwd, `${SHORT} --save-freq 400 --out run`);
    const whole = await weightsOf(run);
    rmSync(join(run, "model.zip"));
    truncateSync(join(run, "checkpoints/model_800_steps.zip"), 1000);

    const { stdout, stderr } = await succeeds(cwd, `${SHORT} --out run --resume`);
    expect(stderr).toMatch(/warning: .*model_800_steps\.zip: it is cut off/);
    expect(stdout).toContain("from step 400");
    expect(await weightsOf(run)).toEqual(whole);

    for (const file of ["model.zip", ...checkpointsOf(run).map((name) => `checkpoints/${name}`)]) {
      truncateSync(join(run, file), 1000);
    }
    await fails(cwd, "train --out run --resume", /None of the models in run can be loaded/);
  });

  test("extends the last run, with new options but not a new env", async () => {
    const cwd = temporaryFolder();
    await succeeds(cwd, SHORT);
    await fails(cwd, "train --resume --env Acrobot-v1", /cannot change to "Acrobot-v1"/);
    await succeeds(cwd, "train --resume --timesteps 2048 --learning-rate 1e-4");
    const model = await loadModel(join(cwd, "runs/PPO2-CartPole-v1_1/model.zip"));
    expect([model.numTimesteps, model.options.learningRate]).toEqual([2048, 1e-4]);

    for (const flags of ["", " --timesteps 100"]) {
      expect(await succeeds(cwd, `train --resume${flags}`)).toMatchObject({
        stdout: expect.stringMatching(/^Nothing to do: .* done 2048 .* is its total/),
        stderr: "",
      });
    }
    expect(readJson(cwd, "runs/PPO2-CartPole-v1_1/config.json").timesteps).toBe(2048);
  });
});

test("a run follows its env when the project is copied, and is told where else it went", async () => {
  const [old, copy] = [temporaryFolder(), temporaryFolder()];
  writeFileSync(join(old, "env.mjs"), `export { CartPole as default } from "${LIBRARY}";`);
  const flags = "--algo a2c --timesteps 5 --env-options {maxEpisodeSteps:\t3}";
  await succeeds(old, `train --env env.mjs ${flags} --out runs/a`);
  cpSync(old, copy, { recursive: true });
  const { stdout } = await succeeds(copy, "train --resume --timesteps 10");
  expect(stdout).toContain(`${join(copy, "env.mjs")} from step 5`);

  mkdirSync(join(copy, "envs"));
  renameSync(join(copy, "env.mjs"), join(copy, "envs/env.mjs"));
  const played = await succeeds(copy, "eval runs/a --env envs/env.mjs --episodes 1 --json");
  expect(JSON.parse(played.stdout).episodeLengths).toEqual([3]);
  await fails(copy, "train --resume", /env\.mjs, which is not there\. .* add --env PATH/);
  await succeeds(copy, "train --resume --timesteps 15 --env envs/env.mjs");
});

test("an env that throws in a child ends the run with its message, and the model is saved", async () => {
  const cwd = temporaryFolder();
  const source = `import { CartPole } from "${LIBRARY}";
    export default class extends CartPole {
      steps = 0;
      step(action) {
        if (++this.steps > 30) throw new Error("boom");
        return super.step(action);
      }
    }`;
  writeFileSync(join(cwd, "env.mjs"), source);
  await fails(
    cwd,
    "train --algo a2c --env env.mjs --vec-env subproc --out run --quiet",
    /boom\nThrown at .*env\.mjs:5\. Set STEADY_RL_DEBUG=1/,
  );
  expect((await loadModel(join(cwd, "run/model.zip"))).numTimesteps).toBe(30);
  await fails(cwd, "eval run", /never loads code\. Give its module/);
});

test("a syntax error in an env names its file and line", async () => {
  const cwd = temporaryFolder();
  writeFileSync(join(cwd, "env.mjs"), "\nconst a = ;");
  await fails(cwd, "train --env env.mjs", /env\.mjs:2: SyntaxError: Unexpected token/);
});

test("a run never writes over another, or over a user's files", async () => {
  const cwd = temporaryFolder();
  const training = startCli(cwd, "train --env CartPole-v1 --timesteps 1e9 --out run");
  await training.until(() => existsSync(join(cwd, "run/versions.json")));
  await fails(cwd, `${SHORT} --out run`, /already holds a run\. Add --resume/);
  await fails(cwd, "train --out run --resume", /Another process is training in run/);
  training.kill("SIGKILL");

  mkdirSync(join(cwd, "mine"));
  writeFileSync(join(cwd, "mine/model.zip"), "mine");
  await fails(cwd, `${SHORT} --out mine`, /already holds model\.zip/);
  expect(readdirSync(join(cwd, "mine"))).toEqual(["model.zip"]);
});

test.each([
  ["train", /Say which env/],
  ["train --env CartPol-v1", /Did you mean "CartPole-v1"/],
  ["train --env ./nothing.js", /There is no module/],
  ["train --env CartPole-v1 --algo pop", /no algorithm "pop"\. Choose from ppo/],
  ["train --env CartPole-v1 --gamma 2", /given 2 as gamma but needs a number from 0 to 1/],
  ["train --env CartPole-v1 --n_steps 8", /Did you mean --n-steps/],
  ["train --env CartPole-v1 --lam 0.9", /Use --gae-lambda/],
  ["train --env CartPole-v1 --algo a2c --n-epochs 2", /A2C has no option "nEpochs"/],
  ["train --env CartPole-v1 --config nothing.yml", /nothing\.yml: there is no such file/],
  ["train --resume --out nothing", /no run to resume in nothing/],
  ["train --env CartPole-v1 --lr 0.01", /Use --learning-rate/],
  ["train mine.js", /write --env mine\.js/],
  ["export run", /--format web .* --format onnx/],
  ["eval nothing", /no file at .*nothing\.zip/],
  ["eval nothing --episodes 0", /at least 1/],
])("%s prints one message and leaves nothing behind", async (args, message) => {
  const cwd = temporaryFolder();
  await fails(cwd, args, message);
  expect(readdirSync(cwd)).toEqual([]);
});

test("help lists each option with its default", async () => {
  const { stdout } = await succeeds(temporaryFolder(), "train --help");
  expect(stdout.replace(/\s+/g, " ")).toMatch(
    /--n-steps <n> [^-]*\(PPO2: 2048, A2C: 5, ACKTR: 20, TRPO: 2048, ACER: 20, GAIL: 2048\)/,
  );
  expect(stdout.replace(/\s+/g, " ")).toContain("ACKTR: linear(0.25, 0)");
});

test.skipIf(process.features.typescript)("a .ts env on an older Node says what to do", async () => {
  const folder = temporaryFolder();
  writeFileSync(join(folder, "env.ts"), "");
  expect(await cli(folder, "train --env env.ts")).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('NODE_OPTIONS="--import tsx"'),
  });
});

test("a --from run that is killed before it saves keeps the schedule that it was given", async () => {
  const cwd = temporaryFolder();
  const rate = "--learning-rate linear(0.001,0.0005) --n-steps 16 --n-envs 1 --timesteps 64";
  await succeeds(cwd, `train --algo a2c --env CartPole-v1 --seed 0 ${rate} --out first`);
  await succeeds(cwd, `train --from first --seed 0 ${rate} --out second`);
  const unbroken = await weightsOf(cwd, "second");
  for (const name of ["model.zip", "logs"]) rmSync(join(cwd, "second", name), { recursive: true });
  await succeeds(cwd, "train --out second --resume");
  expect(await weightsOf(cwd, "second")).toEqual(unbroken);
});
