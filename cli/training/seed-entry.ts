// What the child processes of `train --seeds` run.
import { Random } from "../../core/random.js";
import { serveJobs } from "../../host/workers/job-worker.js";
import { evaluatePolicy } from "../../callbacks/index.js";
import { findAlgorithm } from "../algorithms.js";
import { throwWithPlace } from "../error-place.js";
import { RunFolder } from "./run-folder.js";
import type { Settings } from "./settings.js";
import { makeEvalEnv, evaluationOf } from "./setup.js";
import { trainRun } from "./train.js";

export interface SeedJob {
  settings: Settings;
  out: string;
  typed: readonly unknown[];
  envsMoved?: boolean;
}

/** Trains one seed's run to its end, and gives its mean reward. Undefined if it was stopped. */
await serveJobs(
  async ({ settings, out, typed, envsMoved }: SeedJob): Promise<number | undefined> => {
    const folder = new RunFolder(out);
    const origin = { folder: folder.holdsRun ? folder : undefined, envsMoved, typed };
    const hasEnded = await trainRun(settings, { out, quiet: true }, origin).catch(throwWithPlace);
    if (!hasEnded) return undefined;

    const model = await (await findAlgorithm(settings.algo)).load(folder.file("model"));
    const env = await makeEvalEnv(settings);
    // Starts that the run has not trained on, and that no other seed shares.
    const seed = new Random(model.seed, "final evaluation").bits();
    try {
      return (await evaluatePolicy(model, env, { ...evaluationOf(settings), seed })).meanReward;
    } finally {
      model.dispose();
      await env.close();
    }
  },
);
