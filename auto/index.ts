import type { AutoEnv, AutoTrainOptions } from "./options.js";
import type { AutoTrainResult } from "./report.js";

export type { AutoEnv, AutoTrainOptions, BestModel } from "./options.js";
export type { AutoProgress } from "./progress.js";
export type { AutoReport, AutoTrainResult, RunSummary } from "./report.js";
export type { TrainConfig } from "./config.js";

/**
 * Trains an agent with no settings to choose. It checks and measures the env, races recipes that
 * suit it, gives the rest of the budget to the leaders, and returns the model that played best.
 */
export async function autoTrain(env: AutoEnv, options: AutoTrainOptions): Promise<AutoTrainResult> {
  const startedAt = Date.now();
  const { trainAutomatically } = await import("./auto-train.js");
  return trainAutomatically(env, options, startedAt);
}
