import { readFileSync, writeFileSync, existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { cli } from "../support/cli.js";
import { temporaryFolder } from "../support/temporary-folder.js";

const LIBRARY = import.meta.resolve("steady-rl/vec-env");

/** A folder with an env of which only one can be open at a time. */
function project() {
  const folder = temporaryFolder();
  writeFileSync(
    join(folder, "env.mjs"),
    `import { Box, Discrete } from "${LIBRARY}";
    let [open, made] = [0, 0];
    export default class {
      observationSpace = new Box({ low: 0, high: 3, shape: [1] });
      actionSpace = new Discrete(2);
      constructor({ pay = 1, length = 3, once } = {}) {
        if (open > 0 || (once && made > 0)) throw new Error("The port is taken.");
        open++, made++;
        Object.assign(this, { pay, length });
      }
      reset() { return { observation: [(this.t = 0)] }; }
      step(action) {
        const terminated = ++this.t === this.length;
        return { observation: [this.t], reward: this.pay * action, terminated, truncated: false };
      }
      close() { open--; }
    }`,
  );
  return folder;
}

test.each([
  ["--strict", 0, /^No mistakes in .*env.mjs\.\n$/],
  ['--env-options {"pay":0}', 0, /warning: Every reward was 0.*No mistakes.*warnings/s],
  ['--env-options {"pay":0} --strict', 1, /warning: Every reward was 0/],
  ['--env-options {"length":4}', 1, /error: checkEnv found a mistake:\n- .*is 4, outside Box/],
])("check %s exits with %i", async (flags, status, output) => {
  const result = await cli(project(), `check --env ./env.mjs ${flags}`);
  expect(result.stderr + result.stdout).toMatch(output);
  expect(result.status).toBe(status);
});

const TRAIN = "train --env ./env.mjs --algo a2c --timesteps 100 --seed 0 --out run";

test("train ends with a diagnosis, and keeps it in the run's folder", async () => {
  const folder = project();
  const { status, stdout } = await cli(folder, `${TRAIN} --env-options {"pay":0}`);
  const saved = JSON.parse(readFileSync(join(folder, "run/diagnosis.json"), "utf8"));
  expect(saved).toMatchObject({ timesteps: 100, findings: [{ cause: "noReward" }] });
  expect(stdout).toContain(saved.text);
  expect(status).toBe(0);
});

test.each([
  ["", /^warning: The run is saved, but could not be diagnosed.*port is taken/],
  [" --no-diagnosis", /^$/],
])("a run succeeds where no other env can be made%s", async (flag, warning) => {
  const folder = project();
  const { status, stderr } = await cli(
    folder,
    `${TRAIN} --quiet --env-options {"once":true}${flag}`,
  );
  expect(stderr).toMatch(warning);
  expect([status, existsSync(join(folder, "run/model.zip"))]).toEqual([0, true]);
});
