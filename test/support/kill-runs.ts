import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { loadModel, Random } from "steady-rl";
import { expect } from "vitest";
import { startCli } from "./cli.js";
import { temporaryFolder } from "./temporary-folder.js";

/**
 * Kills a run that does little else than save, at random moments, and resumes it each time. Every
 * model on disk must load. Returns how many of the kills cut a write short.
 */
export async function killAndResume(kills: number): Promise<number> {
  const cwd = temporaryFolder();
  const saves = join(cwd, "run", "checkpoints");
  const filesIn = (suffix: string) =>
    existsSync(saves) ? readdirSync(saves).filter((name) => name.endsWith(suffix)) : [];
  const random = new Random(0);
  const args =
    "train --algo a2c --env CartPole-v1 --out run --seed 0 --timesteps 1e9 " +
    "--net-arch 256,256 --save-freq 8 --keep-last 2";

  let [furthest, cutShort] = [0, 0];
  for (let kill = 0; kill < kills; kill++) {
    const before = filesIn(".zip");
    const run = startCli(cwd, kill === 0 ? args : `${args} --resume`);
    await run.until(() => filesIn(".zip").some((name) => !before.includes(name)));
    await setTimeout(random.uniform(0, 100));
    run.kill("SIGKILL");
    await run.ended;

    const timesteps: number[] = [];
    for (const name of filesIn(".zip")) {
      const model = await loadModel(join(saves, name));
      timesteps.push(model.numTimesteps);
      model.dispose();
    }
    expect(Math.max(...timesteps)).toBeGreaterThan(furthest);
    furthest = Math.max(...timesteps);
    expect(filesIn(".tmp").length).toBeLessThanOrEqual(1);
    cutShort += filesIn(".tmp").length;
  }
  return cutShort;
}
