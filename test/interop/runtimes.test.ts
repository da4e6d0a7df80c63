import { join, resolve } from "node:path";
import { loadModel } from "steady-rl";
import { describe, expect, test } from "vitest";
import { CLI, start } from "../support/cli.js";
import { temporaryFolder } from "../support/temporary-folder.js";

const ROOT = resolve(import.meta.dirname, "../..");
/** .ci/install-runtimes puts them there. */
const PACKAGES = join(ROOT, ".cache/runtimes/node_modules");

describe.each([
  ["Bun", join(PACKAGES, "@oven/bun-linux-x64/bin/bun"), []],
  ["Deno", join(PACKAGES, "@deno/linux-x64-glibc/deno"), ["run", "--allow-all"]],
])("%s", (_, program, flags) => {
  const run = (...args) => start(ROOT, program, [...flags, ...args]).ended;

  test("trains, saves and loads on every kind of VecEnv, to the same weights, and Node opens the file", async () => {
    const folder = temporaryFolder();
    const reports = [];
    for (const vecEnv of ["dummy", "thread", "subproc"]) {
      const { stdout, ...ending } = await run("test/support/runtime-report.js", folder, vecEnv);
      expect(ending).toEqual({ status: 0, stderr: "" });
      reports.push(JSON.parse(stdout));
    }
    expect(reports).toEqual(Array(3).fill({ ...reports[0], timesteps: 20_480 }));
    // Random play scores 22.
    expect(reports[0].meanReward).toBeGreaterThan(100);
    expect((await loadModel(join(folder, "model.zip"))).numTimesteps).toBe(10_240);
  });

  test.each([
    ["--seeds 2", /over 2 seeds/],
    ["--algo impala --no-diagnosis", /Saved .*model.zip/],
  ])("runs train %s", async (given, printed) => {
    const args = `train --env CartPole-v1 --timesteps 2000 ${given} --out`.split(" ");
    expect(await run(CLI, ...args, join(temporaryFolder(), "run"))).toMatchObject({
      status: 0,
      stdout: expect.stringMatching(printed),
    });
  });
});
