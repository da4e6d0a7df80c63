import { OptionError } from "../core/errors.js";
import {
  ANYTHING,
  BOOLEAN,
  COUNT,
  FINITE,
  FUNCTION,
  SIGNAL,
  WHOLE,
  checkOptions,
  number,
} from "../core/options/index.js";
import type { Awaitable, EnvSource } from "../vec-env/index.js";
import { recipeOf, resolveSource, type EnvRecipe } from "../vec-env/sources/env-recipe.js";
import { resolveWrappers } from "../vec-env/wrappers/env/apply-wrappers.js";
import type { TrainConfig } from "./config.js";
import type { AutoProgress } from "./progress.js";

/** An env source, alone or as `{ source, envOptions, wrappers }`. */
export type AutoEnv = EnvSource | EnvRecipe;

/** The options of `autoTrain`. It needs one of the first three, and ends at whichever comes first. */
export interface AutoTrainOptions {
  /** The time for the whole call. */
  seconds?: number;
  /** The steps of training, of all recipes together. Episodes that score a model come on top. */
  timesteps?: number;
  /** Ends once a model's mean reward is at least this, in two sets of episodes. */
  targetReward?: number;
  /** With `timesteps` as the only budget, one seed gives one model. */
  seed?: number;
  /** Ends training. The best model so far is returned as usual. */
  signal?: AbortSignal;
  /** Where models are scored, such as on data that is held out. Defaults to the env of training. */
  evalEnv?: AutoEnv;
  /** How many cores to use. Defaults to all. */
  threads?: number;
  /** Draws a progress bar on standard error. Defaults to true on a terminal. */
  progressBar?: boolean;
  /** Hears where training stands, after each evaluation. */
  onProgress?(this: void, progress: AutoProgress): void;
  /** Hears of each model that is the best so far. Training waits for it. */
  onNewBest?(this: void, best: BestModel): Awaitable<unknown>;
}

/** What `onNewBest` is given. */
export interface BestModel {
  /** A model's file, as `serialize` gives it. */
  bytes: Uint8Array;
  config: TrainConfig;
}

export function checkAutoOptions(options: AutoTrainOptions = {}): void {
  checkOptions("autoTrain", options, {
    // A timer cannot be set for much longer.
    seconds: number({ exclusiveMinimum: 0, maximum: 1_000_000 }),
    timesteps: COUNT,
    targetReward: FINITE,
    seed: WHOLE,
    signal: SIGNAL,
    evalEnv: ANYTHING,
    threads: COUNT,
    progressBar: BOOLEAN,
    onProgress: FUNCTION,
    onNewBest: FUNCTION,
  });
  if ((options.seconds ?? options.timesteps ?? options.targetReward) !== undefined) return;
  throw new OptionError(
    "autoTrain needs to know when to stop. Give it seconds, timesteps or targetReward, " +
      "as in autoTrain(env, { seconds: 60 }).",
  );
}

/** How to make the env, in a form that means the same in another process. */
export function resolveEnv(env: AutoEnv): EnvRecipe {
  const recipe = recipeOf(env);
  if (!recipe) {
    throw new OptionError(
      "autoTrain makes many copies of the env, so it needs a source: an id such as " +
        `"CartPole-v1", a module such as { module: "./my-env.js" }, or a function such as () => new MyEnv().`,
    );
  }
  const { source, envOptions, wrappers = [] } = recipe;
  return { source: resolveSource(source), envOptions, wrappers: resolveWrappers(wrappers) };
}
