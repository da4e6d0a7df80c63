import type { Wrapping } from "../../../core/acting/wrapping.js";
import { EnvError, type Serializable, type SpaceJson } from "../../../core/index.js";
import { callSync } from "../../../host/workers/launch.js";
import { WorkerEnded } from "../../../host/workers/supervisor.js";
import { DummyVecEnv } from "../../../vec-env/dummy-vec-env.js";
import type { Env } from "../../../vec-env/env.js";
import type { EnvRecipe } from "../../../vec-env/sources/env-recipe.js";
import { BUILT_IN_ENVS, makeEnv } from "../../../vec-env/sources/registry.js";

/** What a model must know of an env that runs elsewhere. */
export interface EnvFacts {
  observationSpace: SpaceJson;
  actionSpace: SpaceJson;
  masked: boolean;
  provenance: readonly Serializable[];
  wrapping: Wrapping;
}

export function factsOf(env: Env): EnvFacts {
  const { observationSpace, actionSpace, provenance, wrapping } = new DummyVecEnv([() => env]);
  return {
    observationSpace: observationSpace.toJSON(),
    actionSpace: actionSpace.toJSON(),
    masked: typeof env.actionMask === "function",
    provenance,
    wrapping,
  };
}

/**
 * Makes one env, looks at it and closes it. A constructor cannot await, and an env may take time to
 * make, so all but a built-in one is made in a child process that this thread waits for.
 */
export function probeEnv(recipe: EnvRecipe): EnvFacts {
  const { source, envOptions, wrappers = [] } = recipe;
  if (typeof source === "string" && source in BUILT_IN_ENVS && wrappers.length === 0) {
    return factsOf(makeEnv(source, envOptions));
  }
  try {
    return callSync("#dist/lib/actors/local/probe-entry.js", recipe) as EnvFacts;
  } catch (error) {
    if (!(error instanceof WorkerEnded)) throw error;
    throw new EnvError(`The env could not be made: its process ${error.message}.`);
  }
}
