import { cpSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { loadModel } from "steady-rl";
import { afterEach, expect, test } from "vitest";
import { runCommand } from "../support/run-command.js";
import { temporaryFolder } from "../support/temporary-folder.js";

const LIBRARY = new URL("../../dist/vec-env/index.js", import.meta.url);
/** It leaves a mark beside the data that it has read. */
const ENV = `import { readFileSync, writeFileSync } from "node:fs";
  import { CartPole } from "${LIBRARY}";
  export default class extends CartPole {
    constructor({ files: [data], mode }) {
      super();
      writeFileSync(data + ".read", readFileSync(data) + " " + mode);
    }
  }`;

const home = process.cwd();
afterEach(() => process.chdir(home));

function runIn(cwd: string, line: string) {
  process.chdir(cwd);
  return runCommand(`${line} --quiet`);
}

function project(data: string, env = ENV): string {
  const root = temporaryFolder();
  writeFileSync(join(root, "env.mjs"), env);
  writeFileSync(join(root, "data.csv"), data);
  // An option names it by chance.
  mkdirSync(join(root, "train"));
  return root;
}

const optionsFor = (data: string) => `--env-options {files:\t[${data}],mode:\ttrain}`;
const begin = (root: string, data: string, more = "--timesteps 5") =>
  runIn(root, `train --algo a2c --env env.mjs ${optionsFor(data)} --seed 0 --out runs/a ${more}`);
const RESUME = "train --out runs/a --resume --timesteps 15";
const markIn = (root: string) => readFileSync(join(root, "data.csv.read"), "utf8");
const weightsIn = async (root: string) =>
  (await loadModel(join(root, "runs/a/model.zip"))).getParameters();

function copyRun(from: string, to: string): void {
  cpSync(join(from, "runs"), join(to, "runs"), { recursive: true });
}

test("a moved project takes its own data and logs, and resumes exactly", async () => {
  const [old, whole, moved] = [project("a"), project("a"), join(temporaryFolder(), "moved")];
  await begin(old, join(old, "data.csv"), `--timesteps 5 --log-dir ${old}/log`);
  await begin(whole, "data.csv", "--timesteps 15");
  rmSync(join(old, "data.csv.read"));
  renameSync(old, moved);
  expect((await runIn(moved, RESUME)).stderr).toBe("");
  expect(markIn(moved)).toBe("a train");
  expect(await weightsIn(moved)).toEqual(await weightsIn(whole));
  expect(JSON.parse(readFileSync("runs/a/config.json", "utf8")).logDir).toBe(join(moved, "log"));
});

test("a relative path means the run's file from any working directory", async () => {
  const [mine, other] = [project("a"), project("b")];
  await begin(mine, "data.csv");
  rmSync(join(mine, "data.csv.read"));
  expect((await runIn(other, RESUME.replace("runs", `${mine}/runs`))).stderr).toBe("");
  expect(markIn(mine)).toBe("a train");
});

test.each([
  ["data.csv", () => project("b"), optionsFor("data.csv")],
  ["env.mjs", () => project("a", `${ENV} // another`), "--env env.mjs"],
])("a run in another project takes its %s only when told to", async (name, makeOther, flag) => {
  const [mine, other] = [project("a"), makeOther()];
  await begin(mine, "data.csv");
  copyRun(mine, other);
  rmSync(mine, { recursive: true });
  const differs = `${join(other, name)} differs from the ${join(mine, name)}`;
  await expect(runIn(other, RESUME)).rejects.toThrow(differs);
  expect((await runCommand("train --config runs/a/config.json")).stderr).toContain(differs);
  expect((await runIn(other, `${RESUME} ${flag}`)).stderr).toContain(differs);
  expect((await runIn(other, `${RESUME}0`)).stderr).toBe("");
});

test("such a run can be told to keep its old env", async () => {
  const [mine, other] = [project("a"), project("a", "throw new Error();")];
  await begin(mine, "data.csv");
  copyRun(mine, other);
  await runIn(other, `${RESUME} --env ${mine}/env.mjs`);
  expect((await loadModel("runs/a/model.zip")).numTimesteps).toBe(15);
});

test("a run that recorded no checksums is compared with its old files", async () => {
  const [mine, other] = [project("a"), project("a", `${ENV} // another`)];
  await begin(mine, "data.csv");
  const config = JSON.parse(readFileSync("runs/a/config.json", "utf8"));
  const released = { ...config, checksums: undefined, ranIn: undefined };
  writeFileSync("runs/a/config.json", JSON.stringify(released));
  copyRun(mine, other);
  await expect(runIn(other, RESUME)).rejects.toThrow(/env\.mjs differs/);
  rmSync(mine, { recursive: true });
  expect((await runIn(other, RESUME)).stderr).toMatch(/env\.mjs takes the place of .* is gone/);
});

test("an env that was edited in place resumes", async () => {
  const mine = project("a");
  await begin(mine, "data.csv");
  writeFileSync("env.mjs", `${ENV} // mended`);
  expect((await runIn(mine, RESUME)).stderr).toMatch(/^warning: .*env\.mjs has changed[^\n]*\n$/);
  expect((await loadModel("runs/a/model.zip")).numTimesteps).toBe(15);
});
