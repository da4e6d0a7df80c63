import { checkOption, rule, wholeNumber } from "../core/check-option.js";
import { checkSeed } from "../core/random.js";
import type { VecEnvOptions } from "./base-vec-env.js";
import { buildDummyVecEnv } from "./dummy-vec-env.js";
import { resolveSource, sharedEnvId } from "./env-recipe.js";
import type { EnvRecipe } from "./env-recipe.js";
import type { EnvSource } from "./env.js";
import { checkKnownOptions } from "./known-options.js";
import type { MakeEnvOptions } from "./registry.js";
import type { VecEnv } from "./vec-env.js";

export interface MakeVecEnvOptions extends VecEnvOptions {
  /** Defaults to 1. */
  nEnvs?: number;
  /** Env `i` gets `seed + i` at its first reset. */
  seed?: number;
  /** Where the envs run: on this thread (the default), in child processes or on worker threads. */
  vecEnv?: "dummy" | "subproc" | "thread";
  /** Options for each env. `maxEpisodeSteps` sets a time limit on any env. */
  envOptions?: MakeEnvOptions;
}

const OPTIONS = ["nEnvs", "seed", "vecEnv", "envOptions", "autoReset", "envId"];
const OBJECT = rule("an object", (value) => typeof value === "object" && value !== null);

/** Makes `nEnvs` copies of an env that step together. */
export async function makeVecEnv(
  source: EnvSource,
  options: MakeVecEnvOptions = {},
): Promise<VecEnv> {
  checkKnownOptions("makeVecEnv", options, OPTIONS);
  const { nEnvs = 1, seed, vecEnv = "dummy", envOptions = {}, ...rest } = options;
  checkOption("makeVecEnv", "nEnvs", nEnvs, wholeNumber(1));
  checkOption("makeVecEnv", "envOptions", envOptions, OBJECT);
  checkOption(
    "makeVecEnv",
    "vecEnv",
    vecEnv,
    rule(`"dummy"`, (kind) => kind === "dummy"),
  );
  if (seed !== undefined) checkSeed(seed);

  const recipes = new Array<EnvRecipe>(nEnvs).fill({ source: resolveSource(source), envOptions });
  const env = await buildDummyVecEnv(recipes, { envId: sharedEnvId([source]), ...rest });
  if (seed !== undefined) env.seed(seed);
  return env;
}
