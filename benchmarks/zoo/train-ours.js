// One run of steady-rl, through its command line, so that one which was stopped goes on from its
// last checkpoint.
import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { mean, range, zip } from "d3-array";
import { evaluatePolicy, loadModel, makeVecEnv } from "steady-rl";
import { RunFolder } from "#build/cli/training/run-folder.js";
import { readRuns } from "#build/viewing/plot/read-runs.js";
import { CACHE } from "../python.js";

const CLI = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));
const CURVE_POINTS = 20;

/** Both libraries play these episodes. No training uses the seed. */
export const EVALUATION = { episodes: 100, nEnvs: 10, seed: 1_000_000 };

export async function trainOurs(settings, seed, signal) {
  // As Stable-Baselines3 trains: under a VecNormalize, or with nothing scaled.
  const normalize = !!settings.normalize && { epsilon: 1e-8, normActions: false };
  const config = JSON.stringify({ ...settings, normalize, seed, threads: 1, statsWindowSize: 10 });
  const name = createHash("sha256").update(config).digest("hex").slice(0, 16);
  const folder = new RunFolder(join(CACHE, "zoo", name));
  const file = join(folder.path, "settings.json");
  await mkdir(folder.path, { recursive: true });
  await writeFile(file, config);
  const flags = folder.holdsRun ? ["--resume"] : ["--config", file];
  const command = [CLI, "train", "--quiet", "--out", folder.path, ...flags];
  await promisify(execFile)(process.execPath, command, { signal });

  const model = await loadModel(folder.file("model"));
  const result = {
    steps: model.numTimesteps,
    deterministic: await score(model, settings.env, true),
    sampled: await score(model, settings.env, false),
    curve: await curveOf(folder, model.numTimesteps),
  };
  model.dispose();
  await rm(folder.path, { recursive: true });
  return result;
}

async function score(model, id, deterministic) {
  const { episodes, nEnvs, seed } = EVALUATION;
  const env = await makeVecEnv(id, { nEnvs, seed });
  const { meanReward } = await evaluatePolicy(model, env, {
    nEvalEpisodes: episodes,
    deterministic,
  });
  await env.close();
  return Math.round(meanReward * 100) / 100;
}

/** The mean reward of training episodes in equal parts of the run. Null where none was logged. */
async function curveOf(folder, steps) {
  const points = (await readRuns([folder.file("logs")])).flatMap(({ curves }) => {
    const { x = [], y = [] } = curves.get("rollout/ep_rew_mean") ?? {};
    return zip(x, y);
  });
  return range(1, CURVE_POINTS + 1).map((part) => {
    const inPart = points.filter(([step]) => Math.ceil((step / steps) * CURVE_POINTS) === part);
    return inPart.length > 0 ? Math.round(mean(inPart, ([, reward]) => reward)) : null;
  });
}
