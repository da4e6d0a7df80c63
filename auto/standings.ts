import type { TrainingHistory } from "../callbacks/index.js";
import type { RunSettings } from "./config.js";
import type { Recipe } from "./recipes.js";
import type { Checkpoint } from "./run.js";

/** One run of a recipe, as far as it has come. */
export interface Entry {
  recipe: Recipe;
  stage: "heat" | "final";
  settings: RunSettings;
  randomReward: number | undefined;
  timesteps: number;
  seconds: number;
  stepsPerSecond?: number;
  best?: Checkpoint;
  history?: TrainingHistory;
  error?: string;
}

/** Puts the better run first. A run that has no model yet comes last. */
export function byStanding(a: Entry, b: Entry): number {
  const [ofA, ofB] = [standingOf(a), standingOf(b)];
  const at = ofA.findIndex((value, i) => value !== ofB[i]);
  return at < 0 ? 0 : ofA[at] > ofB[at] ? -1 : 1;
}

function standingOf({ best, recipe, stage, randomReward }: Entry): number[] {
  if (!best) return [-1];
  return [
    Number(best.reachedTarget),
    best.meanReward - (recipe.remembers ? handicapOf(best, randomReward) : 0),
    Number(!recipe.remembers),
    Number(stage === "final"),
  ];
}

/** An agent with memory is harder to use, so it must win by more than chance, and by enough to matter. */
function handicapOf({ meanReward, standardError }: Checkpoint, randomReward = meanReward): number {
  if (!Number.isFinite(meanReward)) return 0;
  return standardError + 0.02 * Math.min(Math.abs(meanReward), Math.abs(meanReward - randomReward));
}
