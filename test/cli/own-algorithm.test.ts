import { cpSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { EvalCallback, SavedModel } from "steady-rl";
import { loadAgent } from "steady-rl/runtime";
import { expect, test } from "vitest";
import { cli } from "../support/cli.js";
import { ownAlgorithm } from "../support/own-algorithm.js";
import { temporaryFolder } from "../support/temporary-folder.js";

const TASK = "--env CartPole-v1 --seed 0 --threads 1";
const TRAIN = `train --algo ./algo.mjs ${TASK} --no-diagnosis`;

/** A folder with an algorithm's module, which leaves the file "imported" beside it when it runs. */
function project(moreOptions = "") {
  const cwd = join(temporaryFolder(), "project");
  mkdirSync(cwd);
  const [library, definition] = ["../../dist/entries/index.js", "../support/own-algorithm.js"].map(
    (path) => new URL(path, import.meta.url),
  );
  writeFileSync(
    join(cwd, "algo.mjs"),
    `import { writeFileSync } from "node:fs";
    import * as rl from "${library}";
    import { ownAlgorithm } from "${definition}";
    writeFileSync(new URL("imported", import.meta.url), "");
    export default ownAlgorithm(rl, { ${moreOptions} });`,
  );
  return cwd;
}

async function succeeds(cwd: string, args: string) {
  const result = await cli(cwd, args);
  expect(result, result.stderr).toMatchObject({ status: 0 });
  return result;
}

async function fails(cwd: string, args: string, message: RegExp) {
  expect(await cli(cwd, args)).toMatchObject({ status: 1, stderr: expect.stringMatching(message) });
}

const readJson = (...path: string[]) => JSON.parse(readFileSync(join(...path), "utf8"));
const weightsOf = async (...path: string[]) =>
  (await SavedModel.read(join(...path, "model.zip"))).state.raw("parameters");

test("its options are flags, which are listed and checked", async () => {
  const cwd = project();
  const { stdout } = await succeeds(cwd, "train --algo ./algo.mjs --help");
  expect(stdout).toMatch(/--loss-scale <x> +Multiplies the loss\. \(default: 1\)/);
  expect(stdout).not.toContain("--clip-range");
  await fails(cwd, `${TRAIN} --loss-scale -1`, /Reinforce was given -1 as lossScale/);
  const clash = project(`timesteps: rl.option.integer({ description: "Mine.", default: 1 })`);
  await fails(clash, `${TRAIN} --loss-scale 2`, /timesteps of Reinforce .* another name/);
  writeFileSync(join(cwd, "algo.mjs"), "export default { name: 'Reinforce' };");
  await fails(cwd, `${TRAIN} --loss-scale 2`, /must be an algorithm/);
});

test("a run resumes exactly, in a copy of its project too, and only --algo loads its model", async () => {
  const cwd = project();
  await succeeds(cwd, `${TRAIN} --timesteps 64 --save-freq 24 --loss-scale 0.5 --out run`);
  expect(readJson(cwd, "run/config.json")).toMatchObject({ lossScale: 0.5 });

  const copy = `${cwd}-copy`;
  cpSync(cwd, copy, { recursive: true });
  for (const file of ["run/model.zip", "imported"]) rmSync(join(copy, file));
  const source = readFileSync(join(copy, "algo.mjs"), "utf8");
  writeFileSync(join(copy, "algo.mjs"), `${source} // of another project`);
  await fails(copy, "train --resume --out run", /algo\.mjs differs .* add --algo/);
  expect(existsSync(join(copy, "imported"))).toBe(false);
  writeFileSync(join(copy, "algo.mjs"), source);
  const { stdout } = await succeeds(
    copy,
    "train --resume --out run --loss-scale 0.5 --no-diagnosis",
  );
  expect(stdout).toContain("from step 48");
  expect(existsSync(join(copy, "imported"))).toBe(true);
  expect(await weightsOf(copy, "run")).toEqual(await weightsOf(cwd, "run"));

  rmSync(join(cwd, "imported"));
  for (const command of ["eval run", "train --from run"])
    await fails(cwd, command, /"Reinforce".*--algo/);
  expect(existsSync(join(cwd, "imported"))).toBe(false);
  await succeeds(cwd, "export run/model.zip --algo ./algo.mjs --format web");
  const agent = await loadAgent(readFileSync(join(cwd, "agent.wasm")));
  expect([0, 1]).toContain(agent.act([0, 0, 0, 0]));
}, 120_000);

test("child processes run its trials and its seeds", async () => {
  const cwd = project();
  writeFileSync(join(cwd, "config.yml"), "algo: ./algo.mjs\ntimesteps: 32\nevalEpisodes: 1");
  const search = `tune --config config.yml ${TASK} --loss-scale 2 --trials 1 --jobs 1 --out search`;
  expect((await succeeds(cwd, search)).stdout).toMatch(
    /^Searching learningRate, gamma, nSteps.*1 complete/s,
  );
  await succeeds(
    cwd,
    "train --config search/best_config.json --seed 0 --seeds 2 --jobs 1 --out seeds",
  );
  expect(readJson(cwd, "seeds/seeds.json").runs).toHaveLength(2);
  expect(readJson(cwd, "seeds/seed_1/config.json")).toMatchObject({ lossScale: 2 });
}, 120_000);

test("a background thread evaluates it without its class", async () => {
  const Reinforce = ownAlgorithm(await import("steady-rl"));
  const callbacks = [false, true].map(
    (background) => new EvalCallback("Pendulum-v1", { evalFreq: 16, nEvalEpisodes: 1, background }),
  );
  await new Reinforce("MlpPolicy", "Pendulum-v1", { seed: 0 }).learn(32, { callback: callbacks });
  const [here, there] = callbacks.map(({ evaluations }) =>
    evaluations.map((one) => one.meanReward),
  );
  expect(here).toHaveLength(2);
  expect(there).toEqual(here);
});
