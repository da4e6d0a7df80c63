// What a PoolRunner's child processes run.
import { inspect } from "../../core/inspect.js";
import type { ModuleSource } from "../../vec-env/env.js";
import { importExport } from "../../vec-env/sources/module-source.js";
import { serveJobs } from "../../host/workers/job-worker.js";
import { runTrial, type Objective } from "../trial.js";
import type { TrialOutcome, TrialTask } from "./trial-runner.js";

export interface TrialJob {
  objective: ModuleSource & { module: string };
  task: TrialTask;
}

export type TrialQuestion = { type: "started" } | { type: "report"; step: number; value: number };

await serveJobs<TrialJob, TrialQuestion>(
  async ({ objective: source, task }, ask): Promise<TrialOutcome> => {
    const objective = await importExport(source);
    if (typeof objective !== "function") {
      throw new Error(`it exports ${inspect(objective)} but must export a function of a trial.`);
    }
    await ask({ type: "started" });
    return runTrial(objective as Objective, task, {
      options: source.options,
      report: async (step, value) => (await ask({ type: "report", step, value })) === true,
    });
  },
);
