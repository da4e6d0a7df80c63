// What A3C and IMPALA share.
import type { ModuleSource } from "../../vec-env/env.js";
import { boolean, custom, integer, without } from "../../core/options/index.js";
import { createActorCritic, onPolicyOptions } from "../networks/actor-critic-options.js";
import { sdeOptions } from "../networks/sde-options.js";

export const MAX_WORKERS = 1024;

export const actorOptions = {
  nWorkers: integer({
    description: "Workers on this machine, each with its own envs. By default one per core.",
    default: null,
    minimum: 0,
    maximum: MAX_WORKERS,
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
  ...without(onPolicyOptions, "gaeLambda", "normalizeAdvantage"),
  ...sdeOptions,
  nSteps: integer({
    description: "Steps that each env takes in a rollout.",
    default: 20,
    minimum: 1,
  }),
};

export const RMSPROP = { optimizer: "rmsprop", eps: 1e-5 } as const;

export const ACTOR_DEFINITION = {
  defaultOptimizer: (): typeof RMSPROP => RMSPROP,
  logInterval: 100,
  moduleOptions: ["augment"],
  createPolicy: createActorCritic,
};

/** Steps that workers have taken are not saved, so their collector has no state. */
export const NO_COLLECTOR = {
  getState: (): Record<string, never> => ({}),
  setState: (): void => {},
};
