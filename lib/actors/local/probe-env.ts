import { spawnSync } from "node:child_process";
import { deserialize, serialize } from "node:v8";
import type { Wrapping } from "../../../core/acting/wrapping.js";
import { EnvError } from "../../../core/errors.js";
import type { Serializable } from "../../../core/serializable.js";
import type { SpaceJson } from "../../../core/spaces/index.js";
import { DummyVecEnv } from "../../../vec-env/dummy-vec-env.js";
import type { Env } from "../../../vec-env/env.js";
import { unpackError } from "../../../vec-env/remote/protocol.js";
import type { PackedError } from "../../../vec-env/remote/protocol.js";
import { CHANNEL_FD } from "../../../host/workers/child.js";
import { entryPath } from "../../../host/workers/entry-path.js";
import { inheritedOptions } from "../../../host/workers/exec-argv.js";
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

export type ProbeAnswer = { facts: EnvFacts } | { error: PackedError };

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
  const entry = entryPath("#dist/lib/actors/local/probe-entry.js");
  const NODE_OPTIONS = inheritedOptions(process.env.NODE_OPTIONS?.split(" ") ?? []).join(" ");
  const { output, status, signal, error } = spawnSync(
    process.execPath,
    [...inheritedOptions(process.execArgv), entry],
    {
      input: serialize(recipe),
      stdio: ["pipe", "inherit", "inherit", "pipe"],
      env: { ...process.env, NODE_OPTIONS },
      maxBuffer: Infinity,
    },
  );
  const bytes = output?.[CHANNEL_FD];
  if (!bytes?.length) {
    const how = error?.message ?? (signal ? `killed by ${signal}` : `exit code ${status}`);
    throw new EnvError(`The env could not be made: its process ended first (${how}).`);
  }
  const answer = deserialize(bytes) as ProbeAnswer;
  if ("error" in answer) throw unpackError(answer.error);
  return answer.facts;
}
