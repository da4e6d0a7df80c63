// What the child processes of `train --seeds` run.
import { evaluatePolicy } from "../../callbacks/index.js";
import { Random } from "../../core/random.js";
import { loadModel } from "../../lib/algorithms/index.js";
import { serveJobs } from "../../host/jobs/job-worker.js";
import { throwWithPlace } from "../error-place.js";
import { Resumption } from "./resume.js";
import { RunFolder } from "./run-folder.js";
import type { Settings } from "./settings.js";
import { makeEvalEnv } from "./setup.js";
import { trainRun } from "./train.js";

export interface SeedJob {
  settings: Settings;
  out: string;
  typed: readonly unknown[];
  envsMoved?: boolean;
}

/** Trains one seed's run to its end, and gives its mean reward. Undefined if it was stopped. */
export default serveJobs(
  async ({ settings, out, typed, envsMoved }: SeedJob): Promise<number | undefined> => {
    const folder = new RunFolder(out);
    const resumed = folder.holdsRun ? new Resumption(folder, envsMoved) : undefined;
    if (!(await trainRun(settings, { out, quiet: true }, { resumed, typed }).catch(throwWithPlace)))
      return undefined;

    const model = await loadModel(folder.file("model"));
    const env = await makeEvalEnv(settings);
    // Starts that the run has not trained on, and that no other seed shares.
    const seed = new Random(model.seed, "final evaluation").bits();
    try {
      const options = {
        nEvalEpisodes: settings.evalEpisodes,
        stepLimit: settings.evalStepLimit ?? undefined,
        seed,
      };
      return (await evaluatePolicy(model, env, options)).meanReward;
    } finally {
      model.dispose();
      await env.close();
    }
  },
);
