import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { evaluatePolicy, loadModel, loadStudy, makeVecEnv, search, tune } from "steady-rl";
import { expect, test } from "vitest";
import { ALGORITHMS } from "../../lib/algorithms/index.js";
import { resolveSettings } from "../../cli/training/settings.js";
import { withModel } from "../../cli/training/setup.js";
import { defaultSpaceFor } from "../../cli/tuning/default-spaces.js";
import { planStudy } from "../../cli/tuning/plan.js";
import { readSpaceFile } from "../../cli/tuning/space-file.js";
import { settingsWith } from "../../cli/tuning/training-objective.js";
import { cli, startCli } from "../support/cli.js";
import { runCommand } from "../support/run-command.js";
import { temporaryFolder } from "../support/temporary-folder.js";

const readJson = (...path: string[]) => JSON.parse(readFileSync(join(...path), "utf8"));

function fileWith(text: string, name = "space.yaml"): string {
  const path = join(temporaryFolder(), name);
  writeFileSync(path, text);
  return path;
}

test("a search's best config trains again, and seeds that are stopped go on to their interval", async () => {
  const cwd = temporaryFolder();
  const flags = "--env CartPole-v1 --timesteps 2560 --n-epochs 1 --eval-episodes 2 --seed 0";
  const out = join(cwd, "search");
  const searched = await runCommand(`tune ${flags} --trials 2 --jobs 1 --out ${out}`);
  expect(searched.stderr).toBe("");
  expect(searched.stdout).toContain(`steady-rl train --config ${join(out, "best_config.json")}`);
  const { best, trials } = await loadStudy(out);
  expect(trials[0].params).not.toHaveProperty("nEpochs");
  expect(trials[0].reports.map(({ step }) => step)).toEqual([512, 1024, 1536, 2048]);

  const resume = (given: object) => planStudy({ out, resume: true, preset: true }, [given]);
  expect(await resume({})).toMatchObject({ seed: 0, remembered: { trials: 2 } });
  await expect(resume({ timesteps: "9" })).rejects.toThrow(/has the timesteps 2560/);
  await expect(planStudy({ out, preset: true }, [{ env: "CartPole-v1" }])).rejects.toThrow(
    /--resume/,
  );

  const config = `--config search/best_config.json --seed ${best!.seed}`;
  const seeds = startCli(cwd, `train ${config} --seeds 2 --jobs 1 --out runs/seeds`);
  const first = join(cwd, "runs/seeds", `seed_${best!.seed}`);
  await seeds.until(() => existsSync(join(first, "versions.json")));
  seeds.kill("SIGINT");
  expect(await seeds.ended).toMatchObject({
    status: 130,
    stderr: "",
    stdout: expect.stringContaining("--resume"),
  });
  const resumed = await cli(cwd, "train --resume --jobs 1");
  expect(resumed.stdout).toMatch(/Mean reward [\d.]+, 95% confidence interval -?[\d.]+ to [\d.]+/);
  const { runs, mean, high } = readJson(cwd, "runs/seeds", "seeds.json");
  const [a, b] = runs.map(({ meanReward }) => meanReward);
  expect(mean).toBe((a + b) / 2);
  expect(high - mean).toBeCloseTo((12.7062 * Math.abs(a - b)) / 2, 2);

  // With the trial's seed, the run is the trial over again.
  const [model, env] = [await loadModel(join(first, "model.zip")), await makeVecEnv("CartPole-v1")];
  const { meanReward } = await evaluatePolicy(model, env, { nEvalEpisodes: 2, seed: 0 });
  expect(meanReward).toBe(best!.value);
});

test("a user's objective brings its space, and its failures are warnings", async () => {
  const module = fileWith(
    `export const space = { n: { type: "int", low: 1, high: 9 } };
     export default ({ number, params }) => (number === 0 ? NaN : params.n);`,
    "objective.mjs",
  );
  const cwd = temporaryFolder();
  const { stderr } = await runCommand(
    `tune --objective ${module} --minimize --trials 9 --jobs 1 --out ${join(cwd, "s")}`,
  );
  expect(stderr).toBe(
    "warning: Trial 0 failed. The objective returned NaN, not a finite number.\n",
  );
  const { trials } = await loadStudy(join(cwd, "s"));
  const n = Math.min(...trials.slice(1).map(({ value }) => value!));
  expect(readJson(cwd, "s", "best_params.json")).toEqual({ n });
});

test("--resume keeps a space's file over the objective's own, and outlives a refused flag", async () => {
  const module = fileWith(
    `export const space = { n: { type: "int", low: 1, high: 9 } };
     export default ({ params }) => params.n;`,
    "objective.mjs",
  );
  const out = join(temporaryFolder(), "s");
  await runCommand(
    `tune --objective ${module} --space ${fileWith("n: [20]")} --trials 1 --out ${out}`,
  );
  await expect(runCommand(`tune --out ${out} --resume --minimize`)).rejects.toThrow(/maximises/);
  await runCommand(`tune --out ${out} --resume --trials 2 --jobs 1`);
  expect((await loadStudy(out)).trials.map(({ value }) => value)).toEqual([20, 20]);
});

test.each(Object.keys(ALGORITHMS))("%s takes what its default space gives", async (algo) => {
  const env = ["ddpg", "td3", "tqc", "crossq", "sac"].includes(algo)
    ? "Pendulum-v1"
    : algo === "alphazero"
      ? "TicTacToe-v0"
      : "CartPole-v1";
  const base = resolveSettings([{ algo, env, seed: 0 }]);
  const dimensions = Object.entries(defaultSpaceFor(ALGORITHMS[algo].optionSchema, base));
  for (const end of [0, -1]) {
    const params = dimensions.map(([name, one]) => [
      name,
      (one.type === "choice" ? one.values : [one.low, one.high]).at(end),
    ]);
    const settings = settingsWith(base, Object.fromEntries(params));
    const options = await withModel(settings, { evaluates: false }, async (model) => model.options);
    const searched = algo === "ars" ? { nDelta: end ? 32 : 2 } : { gamma: end ? 0.999 : 0.9 };
    expect(options).toMatchObject(searched);
  }
});

test("a space's file gives each kind of dimension", async () => {
  const text = `
    learningRate: log(1e-5, 1e-2)
    gaeLambda: Float (0.8,1)
    batchSize: int(32, 128, 32)
    nSteps: logint(8, 2_048)
    policyKwargs:
      netArch: [[64], [64, 64]]`;
  expect(await readSpaceFile(fileWith(text))).toEqual({
    learningRate: search.float(1e-5, 1e-2, { log: true }),
    gaeLambda: search.float(0.8, 1),
    batchSize: search.int(32, 128, { step: 32 }),
    nSteps: search.int(8, 2048, { log: true }),
    "policyKwargs.netArch": search.choice([[64], [64, 64]]),
  });
});

test.each([
  ["gamma: 0.9", /gamma in the space.*must be like float/],
  ["gamma: float(0,9, 0,99)", /must be like float/],
  ["gamma: float(0.9, 1.5)", /1.5 as gamma/],
  ["nEpochs: float(1, 9)", /as nEpochs/],
  ["lam: [0.9, 1]", /gaeLambda/],
  ["clipRange: [0.1, 0.2]", /a flag cannot fix it too/],
  ["timesteps: [100, 200]", /cannot change timesteps/],
  ["policy: [MlpPolicy, ./mine.js]", /cannot change policy/],
  ["policyKwargs: [{ extractor: { module: ./mine.js } }]", /cannot change policyKwargs/],
  ["", /is empty/],
])("the space %j is refused, and leaves no folder", async (text, message) => {
  const out = join(temporaryFolder(), "search");
  const given = [{ env: "CartPole-v1" }, { clipRange: "0.3" }];
  await expect(planStudy({ out, space: fileWith(text), preset: true }, given)).rejects.toThrow(
    message,
  );
  expect(existsSync(out)).toBe(false);
});

test("trial.learn reports at the same steps for any number of envs, and a pruned trial stops training", async () => {
  const reached: number[] = [];
  const { trials } = await tune({
    space: { nEnvs: search.int(1, 3) },
    startWith: [{ nEnvs: 3 }, { nEnvs: 1 }],
    nTrials: 2,
    pruner: { type: "median", nStartupTrials: 1 },
    async objective({ params, use, learn, number }) {
      const env = use(await makeVecEnv("CartPole-v1", params));
      const model = use(new ALGORITHMS.a2c("MlpPolicy", env, { threads: 1 }));
      // No episode is shorter than 8 steps, so these limits are the scores.
      const envOptions = { maxEpisodeSteps: 5 - number };
      const evalEnv = use(await makeVecEnv("CartPole-v1", { envOptions }));
      return learn(model, 300, { evalEnv, nEvaluations: 3 }).finally(() =>
        reached.push(model.numTimesteps),
      );
    },
  });
  expect(trials).toMatchObject([
    { state: "complete", value: 5, reports: [{ step: 100 }, { step: 200 }] },
    { state: "pruned", value: 4, reports: [{ step: 100 }] },
  ]);
  expect(reached).toEqual([300, 100]);
});
