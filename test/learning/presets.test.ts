import { expect, test } from "vitest";
import { cli } from "../support/cli.js";
import { temporaryFolder } from "../support/temporary-folder.js";

// An untrained agent gets about −1,200 on Pendulum, 22 on CartPole, and 0 at best on MountainCarContinuous.
test.each([
  ["ppo", "Pendulum-v1", -300],
  ["ppo", "MountainCarContinuous-v0", 85],
  ["dqn", "CartPole-v1", 150],
  ["a2c", "Pendulum-v1", -500],
  ["a2c", "MountainCarContinuous-v0", 85],
])("the preset for %s on %s learns", async (algo, env, enough) => {
  const cwd = temporaryFolder();
  await cli(cwd, `train --algo ${algo} --env ${env} --seed 0 --out run`);
  const { stdout } = await cli(cwd, "eval run --episodes 30 --seed 0 --json");
  expect(JSON.parse(stdout).meanReward).toBeGreaterThan(enough);
});
