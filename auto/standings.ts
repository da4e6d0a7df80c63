import type { TrainingHistory } from "../callbacks/index.js";
import type { RunSettings } from "./config.js";
import type { Recipe } from "./recipes.js";
import type { Checkpoint } from "./run.js";

/** One run of a recipe, as far as it has come. */
export interface Entry {
  recipe: Recipe;
  stage: "heat" | "final";
  settings: RunSettings;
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

/** An agent with memory is harder to use, so it must win by more than chance. */
function standingOf({ best, recipe, stage }: Entry): number[] {
  return [
    Number(best?.reachedTarget ?? -1),
    best ? best.meanReward - (recipe.remembers ? best.standardError : 0) : 0,
    Number(!recipe.remembers),
    Number(stage === "final"),
  ];
}
