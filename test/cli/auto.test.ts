import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { loadModel, readConfigFile } from "steady-rl";
import { cli, startCli } from "../support/cli.js";
import { temporaryFolder } from "../support/temporary-folder.js";

const weightsIn = async (folder: string, run: string) =>
  (await loadModel(join(folder, run, "model.zip"))).getParameters();

test.each(["CartPole-v1", "MountainCarContinuous-v0"])(
  "train repeats the winner on %s, bit for bit",
  async (env) => {
    const folder = temporaryFolder();
    writeFileSync(
      join(folder, "auto.yml"),
      `algo: auto\nenv: ${env}\nenvOptions: { maxEpisodeSteps: 30 }`,
    );
    const { status, stdout } = await cli(
      folder,
      "train --config auto.yml --timesteps 1000 --out a",
    );
    expect([status, stdout]).toEqual([0, expect.stringContaining("The best model is")]);
    expect(await readConfigFile(join(folder, "a/race.json"))).toMatchObject({
      stopReason: "timesteps",
    });
    await cli(folder, "train --config a/config.json --no-diagnosis --out b");
    expect(await weightsIn(folder, "b")).toEqual(await weightsIn(folder, "a"));
  },
);

test("Ctrl-C keeps the best model so far", async () => {
  const folder = temporaryFolder();
  const run = startCli(
    folder,
    "train --algo auto --env CartPole-v1 --timesteps 2e6 --threads 2 --out a",
  );
  await run.until(() => existsSync(join(folder, "a/model.zip")));
  run.kill("SIGINT");
  expect(await run.ended).toMatchObject({ status: 130, stdout: expect.stringContaining("Saved") });
  const { timesteps } = await readConfigFile(join(folder, "a/config.json"));
  expect((await loadModel(join(folder, "a/model.zip"))).numTimesteps).toBe(timesteps);
});

test.each([
  ["--algo auto --env CartPole-v1 --learning-rate 0.1", "takes no --learning-rate"],
  ["--env CartPole-v1 --seconds 5", "--seconds needs --algo auto"],
  ["--algo auto --env CartPole-v2", "There is no env"],
])("train %s is refused, and leaves no run", async (args, message) => {
  const folder = temporaryFolder();
  expect(await cli(folder, `train ${args}`)).toMatchObject({
    status: 1,
    stderr: expect.stringContaining(message),
  });
  expect(readdirSync(folder, { recursive: true }).filter((name) => name !== "runs")).toEqual([]);
});
