import * as option from "../core/options/index.js";
import { OptionError } from "../core/errors.js";
import { TAKES_WORLDS, VEC_ENV_OPTIONS, type BaseVecEnv } from "./stepping/base-vec-env.js";
import { buildDummyVecEnv } from "./dummy-vec-env.js";
import { resolveSource, sharedEnvId, type EnvRecipe } from "./sources/env-recipe.js";
import type { EnvSource } from "./env.js";
import { runsInPython, type MakeEnvOptions } from "./sources/registry.js";
import { WORKER_OPTIONS, buildWorkerVecEnv } from "./remote/worker-vec-envs.js";
import type { WorkerVecEnvOptions } from "./remote/worker-vec-envs.js";
import type { VecEnv } from "./vec-env.js";
import { resolveWrappers, type WrapperSource } from "./wrappers/env/apply-wrappers.js";
import { VecMonitor, type VecMonitorOptions } from "./wrappers/vec/vec-monitor.js";
import { unpackWorlds } from "./multi-agent/unpack-worlds.js";

/** The options of `makeVecEnv`. */
export interface MakeVecEnvOptions extends WorkerVecEnvOptions {
  /** Defaults to 1. */
  nEnvs?: number;
  /** Env `i` gets `seed + i` at its first reset. */
  seed?: number;
  /** Where the envs run: on this thread (the default), in child processes or on worker threads. */
  vecEnv?: "dummy" | "subproc" | "thread";
  /** Options for each env. `maxEpisodeSteps` sets a time limit on any env. */
  envOptions?: MakeEnvOptions;
  /** Env wrappers, innermost first. They run where the env does. */
  wrappers?: readonly WrapperSource[];
  /** A folder for a CSV file of episodes per env, in Stable-Baselines3's format. */
  monitorDir?: string;
  monitorKwargs?: VecMonitorOptions;
}

const OPTIONS = {
  nEnvs: option.integer({
    minimum: 1,
    maximum: 100_000,
    title: "a whole number from 1 to 100,000",
  }),
  seed: option.WHOLE,
  vecEnv: option.choice(["dummy", "subproc", "thread"]),
  envOptions: option.OBJECT,
  wrappers: option.ANYTHING,
  monitorDir: option.PATH,
  monitorKwargs: option.ANYTHING,
  ...VEC_ENV_OPTIONS,
  ...WORKER_OPTIONS,
};

/** Makes `nEnvs` copies of an env that step together. For a world it does as `makeMultiAgentVecEnv`. */
export async function makeVecEnv(
  source: EnvSource,
  options: MakeVecEnvOptions = {},
): Promise<VecEnv> {
  option.checkOptions("makeVecEnv", options, OPTIONS);
  const {
    nEnvs = 1,
    seed,
    vecEnv = "dummy",
    envOptions = {},
    wrappers = [],
    monitorDir,
    monitorKwargs,
    ...rest
  } = options;
  if (monitorKwargs) option.checkOption("makeVecEnv", "monitorDir", monitorDir, option.PATH);

  const recipes = new Array<EnvRecipe>(nEnvs).fill({
    source: resolveSource(source),
    envOptions,
    wrappers: resolveWrappers(wrappers),
  });
  const settings = { envId: sharedEnvId([source]), ...rest, [TAKES_WORLDS]: true };
  const made = await (vecEnv === "dummy"
    ? buildWithoutWorkers(recipes, settings)
    : buildWorkerVecEnv(
        vecEnv === "subproc" ? "SubprocVecEnv" : "ThreadVecEnv",
        recipes,
        settings,
      ));
  const env = unpackWorlds(made);
  if (seed !== undefined) env.seed(seed);
  if (monitorDir === undefined) return env;
  try {
    return new VecMonitor(env, monitorDir, monitorKwargs);
  } catch (error) {
    await env.close().catch(() => {});
    throw error;
  }
}

function buildWithoutWorkers(
  recipes: EnvRecipe[],
  options: WorkerVecEnvOptions,
): Promise<BaseVecEnv> {
  for (const [name, value] of Object.entries(options)) {
    if (!(name in WORKER_OPTIONS) || value === undefined || value === false) continue;
    if (name === "nWorkers" && runsInPython(recipes[0].source)) continue;
    throw new OptionError(`${name} needs workers. Add vecEnv: "subproc" or vecEnv: "thread".`);
  }
  const { autoReset, envId, nWorkers } = options;
  const own = { autoReset, envId, [TAKES_WORLDS]: true };
  return buildDummyVecEnv(recipes, own, nWorkers);
}
