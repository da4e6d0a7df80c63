import type { Diagnosis } from "../callbacks/index.js";
import type { BaseModel } from "../lib/index.js";
import { configOf, type TrainConfig } from "./config.js";
import type { Budget } from "./plan.js";
import type { Race, RaceSetup } from "./race.js";
import type { Entry } from "./standings.js";

/** What `autoTrain` returns. */
export interface AutoTrainResult {
  /** It has no env. Play it through `model.agent()`, which keeps any memory that it needs. */
  model: BaseModel;
  report: AutoReport;
}

/** How `autoTrain` went. It is plain data. */
export interface AutoReport {
  /** The model's score on episodes that had no part in choosing it. Null if there was no time for one. */
  meanReward: number | null;
  /** The name of the winning recipe. */
  recipe: string;
  /** The settings with which `steady-rl train --config` trains the same model. */
  config: TrainConfig;
  seed: number;
  seconds: number;
  /** The steps of training, of all runs together. */
  timesteps: number;
  stopReason: "seconds" | "timesteps" | "targetReward" | "signal";
  runs: RunSummary[];
  diagnosis: Diagnosis;
  /** All of it in a few plain lines. */
  text: string;
}

/** One run of one recipe. */
export interface RunSummary {
  recipe: string;
  stage: "heat" | "final";
  timesteps: number;
  seconds: number;
  /** Its best score on the episodes by which models were chosen, if it was scored. */
  bestReward: number | null;
  /** Why it ended early, if its numbers went wrong. */
  error?: string;
}

export function summaryOf({ recipe, stage, timesteps, seconds, best, error }: Entry): RunSummary {
  const bestReward = best && Number.isFinite(best.meanReward) ? best.meanReward : null;
  return { recipe: recipe.name, stage, timesteps, seconds, bestReward, ...(error && { error }) };
}

/** Of a race that has a leader. */
export function reportOf(
  { leader, entries, timesteps, isStopped }: Race,
  { env, seed }: RaceSetup,
  { budget, seconds, diagnosis }: { budget: Budget; seconds: number; diagnosis: Diagnosis },
): AutoReport {
  const { recipe, settings, best } = leader!;
  const spent = timesteps / budget.timesteps > seconds / budget.seconds ? "timesteps" : "seconds";
  const report: Omit<AutoReport, "text"> = {
    meanReward: diagnosis.agent?.meanReward ?? null,
    recipe: recipe.name,
    config: configOf(env, settings, best!.timesteps),
    ...{ seed, seconds, timesteps },
    stopReason: best!.reachedTarget ? "targetReward" : isStopped ? "signal" : spent,
    runs: entries.map(summaryOf),
    diagnosis,
  };
  return { ...report, text: textOf(report, leader!) };
}

function textOf(report: Omit<AutoReport, "text">, { recipe }: Entry): string {
  const count = (value: number): string => value.toLocaleString("en");
  const { runs, timesteps, seconds, config, diagnosis } = report;
  const nRecipes = new Set(runs.map((run) => run.recipe)).size;
  return [
    `Tried ${nRecipes === 1 ? "1 recipe" : `${nRecipes} recipes`} for ${count(timesteps)} steps in ${seconds.toFixed(1)} s. ` +
      `The best model is that of "${recipe.name}" at step ${count(config.timesteps)}.`,
    ...(recipe.remembers ? ["It remembers what it saw, so play it through model.agent()."] : []),
    ...runs.flatMap(({ recipe, error }) => (error ? `"${recipe}" failed: ${error}` : [])),
    diagnosis.text,
  ].join("\n");
}
