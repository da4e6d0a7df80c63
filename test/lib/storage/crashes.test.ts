import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { CLI, cli, start } from "../../support/cli.js";
import { killAndResume } from "../../support/kill-runs.js";
import { temporaryFolder } from "../../support/temporary-folder.js";

test("after SIGKILLs, every model on disk loads and the run goes on", async () => {
  await killAndResume(4);
});

test("a disk that fills up halfway gives a clear error and leaves the older model whole", async () => {
  const cwd = temporaryFolder();
  await cli(cwd, "train --algo a2c --env CartPole-v1 --out run --timesteps 40 --save-freq 1000");
  const model = join(cwd, "run", "model.zip");
  const before = readFileSync(model);

  // The kernel refuses to let any file grow past half the model's size.
  const blocks = Math.floor(before.length / 2 / 1024);
  const resume = [process.execPath, CLI, "train", "--out", "run", "--resume", "--timesteps", "80"];
  const limited = start(cwd, "bash", ["-c", `ulimit -f ${blocks} && exec "$@"`, "bash", ...resume]);
  const { status, stderr } = await limited.ended;

  expect(status).toBe(1);
  expect(stderr).toMatch(/error: Cannot save run.model\.zip: there is no room for it/);
  expect(readFileSync(model).equals(before)).toBe(true);
  expect(readdirSync(join(cwd, "run")).filter((name) => name.endsWith(".tmp"))).toEqual([]);
});
