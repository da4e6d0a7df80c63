import {
  COUNT,
  OBJECT,
  PATH,
  allows,
  checkKnownOptions,
  checkOption,
  rule,
} from "../core/options/index.js";
import { OptionError } from "../core/errors.js";
import { checkSeed } from "../core/random.js";
import { buildDummyVecEnv } from "./dummy-vec-env.js";
import { resolveSource, sharedEnvId } from "./sources/env-recipe.js";
import type { EnvRecipe } from "./sources/env-recipe.js";
import type { EnvSource } from "./env.js";
import { runsInPython } from "./sources/registry.js";
import type { MakeEnvOptions } from "./sources/registry.js";
import { WORKER_OPTIONS, buildWorkerVecEnv } from "./remote/worker-vec-envs.js";
import type { WorkerVecEnvOptions } from "./remote/worker-vec-envs.js";
import type { VecEnv } from "./vec-env.js";
import { resolveWrappers } from "./wrappers/env/apply-wrappers.js";
import type { WrapperSource } from "./wrappers/env/apply-wrappers.js";
import { VecMonitor } from "./wrappers/vec/vec-monitor.js";
import type { VecMonitorOptions } from "./wrappers/vec/vec-monitor.js";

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

const OPTIONS = [
  "nEnvs",
  "seed",
  "vecEnv",
  "envOptions",
  "wrappers",
  "monitorDir",
  "monitorKwargs",
  "autoReset",
  "envId",
  ...WORKER_OPTIONS,
];
const KIND = rule(`"dummy", "subproc" or "thread"`, (kind) =>
  ["dummy", "subproc", "thread"].includes(kind as string),
);
const ENV_COUNT = rule(
  "a whole number from 1 to 100,000",
  (count) => allows(COUNT, count) && (count as number) <= 100_000,
);

/** Makes `nEnvs` copies of an env that step together. */
export async function makeVecEnv(
  source: EnvSource,
  options: MakeVecEnvOptions = {},
): Promise<VecEnv> {
  checkKnownOptions("makeVecEnv", options, OPTIONS);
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
  checkOption("makeVecEnv", "nEnvs", nEnvs, ENV_COUNT);
  checkOption("makeVecEnv", "envOptions", envOptions, OBJECT);
  checkOption("makeVecEnv", "vecEnv", vecEnv, KIND);
  if (seed !== undefined) checkSeed(seed);
  if (monitorKwargs || monitorDir !== undefined)
    checkOption("makeVecEnv", "monitorDir", monitorDir, PATH);

  const recipes = new Array<EnvRecipe>(nEnvs).fill({
    source: resolveSource(source),
    envOptions,
    wrappers: resolveWrappers(wrappers),
  });
  const settings = { envId: sharedEnvId([source]), ...rest };
  const env = await (vecEnv === "dummy"
    ? buildWithoutWorkers(recipes, settings)
    : buildWorkerVecEnv(
        vecEnv === "subproc" ? "SubprocVecEnv" : "ThreadVecEnv",
        recipes,
        settings,
      ));
  if (seed !== undefined) env.seed(seed);
  if (monitorDir === undefined) return env;
  try {
    return new VecMonitor(env, monitorDir, monitorKwargs);
  } catch (error) {
    await env.close().catch(() => {});
    throw error;
  }
}

function buildWithoutWorkers(recipes: EnvRecipe[], options: WorkerVecEnvOptions): Promise<VecEnv> {
  for (const name of WORKER_OPTIONS) {
    if (options[name] === undefined || options[name] === false) continue;
    if (name === "nWorkers" && runsInPython(recipes[0].source)) {
      checkOption("makeVecEnv", name, options[name], COUNT);
    } else {
      throw new OptionError(`${name} needs workers. Add vecEnv: "subproc" or vecEnv: "thread".`);
    }
  }
  const { autoReset, envId, nWorkers } = options;
  return buildDummyVecEnv(recipes, { autoReset, envId }, nWorkers);
}
