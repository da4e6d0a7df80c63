import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { cli } from "../support/cli.js";
import { temporaryFolder } from "../support/temporary-folder.js";

const TRAIN = "train --env TicTacToe-v0 --timesteps 256 --n-envs 4 --seed 0 --threads 1";

test("two algorithms train on a game, and meet each other and a script in a match", async () => {
  const cwd = temporaryFolder();
  for (const flags of [
    "--algo alphazero --out zero",
    "--algo ppo --self-play --n-steps 16 --out ppo",
  ]) {
    const { stdout, stderr } = await cli(cwd, `${TRAIN} ${flags}`);
    expect(stdout + stderr).toContain("Random play scores");
    // Against itself, a model's scores cannot rise.
    expect(stdout + stderr).not.toContain("Scores in training");
  }
  const { stdout } = await cli(cwd, "match zero ppo --games 10 --seed 0 --json");
  const { wins, draws, losses } = JSON.parse(stdout);
  expect(wins + draws + losses).toBe(10);

  // Whoever starts takes cells 0, 2, 4 and 6, and wins.
  writeFileSync(join(cwd, "first.mjs"), "export default (_, mask) => mask.indexOf(1);");
  const scripts = await cli(cwd, "match first.mjs first.mjs --env TicTacToe-v0 --games 32");
  expect(scripts.stdout).toMatch(/16 won, 0 drawn, 16 lost\nScore 50.0% \(95% confidence/);

  // A search helps even a network that knows nothing.
  const scoreWith = async (flags) =>
    JSON.parse((await cli(cwd, `match zero random --games 200 --seed 0 --json${flags}`)).stdout);
  const [alone, searching] = [await scoreWith(""), await scoreWith(" --simulations 32")];
  expect(searching.interval[0]).toBeGreaterThan(alone.interval[1]);
});
