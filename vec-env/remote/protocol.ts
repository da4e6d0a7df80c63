// The messages between a VecEnv and its workers.
import type { SpaceJson } from "../../core/spaces/index.js";
import type { PackedError } from "../../host/workers/packed-error.js";
import type { EnvRecipe } from "../sources/env-recipe.js";
import type { Call, Command } from "../stepping/env-group.js";
import type { EnvKind } from "../stepping/env-kind.js";
import type { StepBuffers } from "../stepping/step-buffers.js";

/** The first request. */
export interface Opening {
  recipes: readonly EnvRecipe[];
  first: number;
  autoReset: boolean;
  /** Whether there are cores enough for every worker. */
  hasOwnCore: boolean;
}

/** The answer to an Opening. */
export interface Opened {
  observationSpace: SpaceJson;
  actionSpace: SpaceJson;
  maskSize: number;
  kinds: readonly EnvKind[];
  /** The step buffers, if the worker can share them. */
  memory: StepBuffers["memory"] | undefined;
}

export type Request = Opening | { command: Command; calls: Call[] };

export type Reply = { value: unknown } | { error: PackedError };
