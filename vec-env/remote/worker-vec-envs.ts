import { OptionError } from "../../core/errors.js";
import { BaseVecEnv, VEC_ENV_OPTIONS, type VecEnvOptions } from "../stepping/base-vec-env.js";
import type { EnvGroup } from "../stepping/env-group.js";
import { noteRecipes } from "../sources/env-origin.js";
import { checkSources, resolveSource, sharedEnvId, type EnvRecipe } from "../sources/env-recipe.js";
import type { EnvSource } from "../env.js";
import { BOOLEAN, COUNT, checkOptions, number, orInfinity } from "../../core/options/index.js";

/** How many workers run the envs, and what happens when one fails. */
export interface WorkerOptions {
  /** The envs are shared evenly among this many workers. Defaults to one for each core. */
  nWorkers?: number;
  /** Milliseconds that a worker may take over a step or a reset before it is stopped. */
  stepTimeout?: number;
  /** Replace a worker that fails, and report its episodes as truncated, rather than reject. */
  restart?: boolean;
  /** Replace a worker each time that its envs have ended this many episodes, for envs that leak. */
  recycleEpisodes?: number;
}

/** The options of `SubprocVecEnv.create` and `ThreadVecEnv.create`. */
export type WorkerVecEnvOptions = VecEnvOptions & WorkerOptions;
export type WorkerKind = "SubprocVecEnv" | "ThreadVecEnv";

export const WORKER_OPTIONS = {
  nWorkers: COUNT,
  stepTimeout: orInfinity(
    number({
      minimum: 1,
      exclusiveMaximum: 2 ** 31,
      title: "a number of milliseconds, from 1 to 2³¹ − 1",
    }),
  ),
  restart: BOOLEAN,
  recycleEpisodes: orInfinity(COUNT),
};

/** The groups that `buildWorkerVecEnv` has started, which alone may be given to a constructor. */
const started = new WeakSet<readonly EnvGroup[]>();

/** Envs in child processes. A crash, even in native code, cannot take the program with it. */
export class SubprocVecEnv extends BaseVecEnv {
  /** @internal Workers take time to start, so use `create`. */
  constructor(groups: readonly EnvGroup[], options: VecEnvOptions) {
    super(checkStarted("SubprocVecEnv", groups), options);
  }

  /** Takes an id or a `{ module }` for each env. */
  static create(
    sources: readonly EnvSource[],
    options?: WorkerVecEnvOptions,
  ): Promise<SubprocVecEnv> {
    return create("SubprocVecEnv", sources, options);
  }
}

/** Envs on worker threads, which share memory with this one: a step costs less than in processes. */
export class ThreadVecEnv extends BaseVecEnv {
  /** @internal Workers take time to start, so use `create`. */
  constructor(groups: readonly EnvGroup[], options: VecEnvOptions) {
    super(checkStarted("ThreadVecEnv", groups), options);
  }

  /** Takes an id or a `{ module }` for each env. */
  static create(
    sources: readonly EnvSource[],
    options?: WorkerVecEnvOptions,
  ): Promise<ThreadVecEnv> {
    return create("ThreadVecEnv", sources, options);
  }
}

export async function buildWorkerVecEnv(
  kind: WorkerKind,
  recipes: readonly EnvRecipe[],
  options: WorkerVecEnvOptions,
): Promise<BaseVecEnv> {
  const { startGroups, closeGroups } = await import("./start-groups.js");
  const groups = await startGroups(kind, recipes, options);
  started.add(groups);
  try {
    const Class = kind === "SubprocVecEnv" ? SubprocVecEnv : ThreadVecEnv;
    return noteRecipes(new Class(groups, options), recipes);
  } catch (error) {
    await closeGroups(groups);
    throw error;
  }
}

async function create(
  kind: WorkerKind,
  sources: readonly EnvSource[],
  options: WorkerVecEnvOptions = {},
): Promise<BaseVecEnv> {
  checkOptions(kind, options, { ...WORKER_OPTIONS, ...VEC_ENV_OPTIONS });
  checkSources(kind, sources);
  const recipes = sources.map((source) => ({ source: resolveSource(source) }));
  return buildWorkerVecEnv(kind, recipes, { envId: sharedEnvId(sources), ...options });
}

function checkStarted(kind: WorkerKind, groups: readonly EnvGroup[]): readonly EnvGroup[] {
  if (started.delete(groups)) return groups;
  throw new OptionError(`Workers take time to start, so write await ${kind}.create(sources).`);
}
