import { boolean, custom, integer, withDefault } from "../../core/options/index.js";
import { usableCores } from "../../host/workers/core-share.js";
import type { ModuleSource } from "../../vec-env/env.js";
import { rolloutOptions } from "../data/rollout/options.js";
import type { ModelOptions, ResolvedAll } from "../model/model-options.js";
import { actorCriticOptions } from "../networks/actor-critic-options.js";

/** Those that workers read as they play. */
export const actorsOwnOptions = {
  nWorkers: integer({
    description: "Workers on this machine, each with its own envs. By default one per core.",
    default: null,
    minimum: 0,
    maximum: 1024,
  }),
  envsPerWorker: integer({
    description: "Envs that step together in each worker.",
    default: 1,
    minimum: 1,
    maximum: 4096,
  }),
  queueSize: integer({
    description: "Rollouts that may wait for the learner while their workers play on.",
    default: 1,
    minimum: 0,
    maximum: 4096,
  }),
  augment: custom<ModuleSource | string | null>({
    description: "A module with transforms, such as a mirror. Each adds a copy of every step.",
    default: null,
    title: "the path of a module, or { module, export, options }",
    anyOf: [
      { type: "string", minLength: 1 },
      { type: "object", required: ["module"] },
    ],
    isUnsaved: true,
  }),
  restart: boolean({
    description: "Whether a worker whose env throws is replaced, as one that dies always is.",
    default: false,
  }),
  recycleEpisodes: integer({
    description:
      "Replaces a worker once its envs have ended this many episodes, for envs that leak.",
    default: null,
    minimum: 1,
  }),
  rolloutTimeout: integer({
    description: "Milliseconds that a worker may take over a rollout before it is replaced.",
    default: null,
    minimum: 1,
  }),
  gamma: rolloutOptions.gamma,
  nSteps: integer({
    description: "Steps that each env takes in a rollout.",
    default: 20,
    minimum: 1,
  }),
};

/** The options of `actors()` and `sharedActors()`, and of their network. */
export const workerOptions = {
  ...actorsOwnOptions,
  learningRate: withDefault(rolloutOptions.learningRate, 7e-4),
  maxGradNorm: rolloutOptions.maxGradNorm,
  ...actorCriticOptions,
};

export type ActorOptions = ModelOptions &
  ResolvedAll<typeof actorsOwnOptions> & { readonly rolloutsPerUpdate?: number };

/** What a source of data from workers has beside a `DataSource`. */
export interface ActorSource {
  /** If the workers take the gradient steps: where they find the algorithm's class. */
  readonly trainedBy?: ModuleSource;
}

export function countWorkers({ nWorkers }: ActorOptions): number {
  return nWorkers ?? usableCores();
}
