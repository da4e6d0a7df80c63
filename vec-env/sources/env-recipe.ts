import { OptionError, inspect } from "../../core/index.js";
import { checkKnownOptions } from "../../core/options/index.js";
import { noteOptions } from "../stepping/env-kind.js";
import { blameEnv, checkIsEnv, manyAgents } from "../stepping/env-results.js";
import { noteFactory } from "../stepping/env-start.js";
import { waitFor } from "../waiting.js";
import type { Env, EnvSource } from "../env.js";
import { callExport, cloneOptions, isModuleSource, resolveModuleSource } from "./module-source.js";
import {
  BUILT_IN_ENVS,
  allOptions,
  isEnvMaker,
  makeEnv,
  resolveEnvId,
  runsInPython,
} from "./registry.js";
import type { MakeEnvOptions } from "./registry.js";
import type { PythonPool } from "../remote/gym/gym-env.js";
import { applyWrappers, type WrapperSource } from "../wrappers/env/apply-wrappers.js";
import { TimeLimit } from "../wrappers/env/time-limit.js";
import { isMultiAgentEnv } from "../multi-agent/multi-agent-env.js";
import { PackedWorld } from "../multi-agent/packed-world.js";

/** How to make one env. Without functions in it, it can be sent to a worker. */
export interface EnvRecipe {
  source: EnvSource;
  envOptions?: MakeEnvOptions;
  wrappers?: readonly WrapperSource[];
}

/** How to make the env, checked; undefined if it is one already. */
export function recipeOf(env: unknown): EnvRecipe | undefined {
  if (typeof env === "string" || typeof env === "function" || isModuleSource(env)) {
    return recipeOf({ source: env });
  }
  if (typeof env !== "object" || env === null || "step" in env || !("source" in env))
    return undefined;
  checkKnownOptions("An env to make", env, ["source", "envOptions", "wrappers"]);
  resolveSource(env.source as EnvSource);
  return env as EnvRecipe;
}

export function checkSources(owner: string, sources: readonly EnvSource[]): void {
  if (!Array.isArray(sources) || sources.length === 0) {
    throw new OptionError(
      `${owner} was given ${inspect(sources)} but needs an array with a source for each env, ` +
        `as in ["CartPole-v1", "CartPole-v1"].`,
    );
  }
}

/** The id that all sources are, if they are one. */
export function sharedEnvId(sources: readonly EnvSource[]): string | undefined {
  const [id] = sources;
  return typeof id === "string" && sources.every((source) => source === id) ? id : undefined;
}

/** Checks a source, and replaces a registered id or a relative path by what it stands for. */
export function resolveSource(given: EnvSource): EnvSource {
  const source = typeof given === "string" ? resolveEnvId(given) : given;
  if (typeof source === "string") return source;
  if (isModuleSource(source)) return resolveModuleSource(source);
  if (isEnvMaker(source)) return source;
  throw new OptionError(
    `${typeof source === "function" ? `The class ${source.name}` : inspect(source)} is not an env ` +
      `source. Give an id such as "CartPole-v1", a function such as () => new MyEnv(), or a ` +
      `module such as { module: "./my-env.js" }.`,
  );
}

/**
 * Makes the envs from `first` on, side by side. If one fails, the others are closed. Those that
 * need Python share `nPythons` processes.
 */
export async function buildEnvs(
  recipes: readonly EnvRecipe[],
  first: number,
  nPythons = 1,
): Promise<Env[]> {
  const pythons = recipes.some(({ source }) => runsInPython(source))
    ? new (await import("../remote/gym/gym-env.js")).PythonPool(nPythons)
    : undefined;
  const outcomes = await Promise.allSettled(
    recipes.map((recipe, i) => buildEnv(recipe, first + i, pythons)),
  );
  const envs = outcomes.flatMap((outcome) => (outcome.status === "fulfilled" ? outcome.value : []));
  const failure = outcomes.find((outcome) => outcome.status === "rejected");
  if (!failure) return envs;
  await discardEnvs(envs);
  throw failure.reason;
}

/** Closes envs on the way out of an error, which a failure to close must not hide. */
export async function discardEnvs(envs: readonly Env[]): Promise<void> {
  await Promise.allSettled(
    [...new Set(envs)].map(async (env) =>
      waitFor("env", "The env's close()", Promise.resolve(env.close?.())),
    ),
  );
}

/** Names the env that could not be made, unless the fault is in the options of all. */
export function blameSetUp(index: number, thrown: unknown): Error {
  return thrown instanceof OptionError ? thrown : blameEnv(index, "its set-up", thrown);
}

async function buildEnv(recipe: EnvRecipe, index: number, pythons?: PythonPool): Promise<Env> {
  const { source, envOptions = {}, wrappers = [] } = recipe;
  let env: Env | undefined;
  try {
    if (typeof source === "string" && Object.hasOwn(BUILT_IN_ENVS, source)) {
      env = makeEnv(source, envOptions, index);
    } else {
      const { maxEpisodeSteps = Infinity, ...options } = envOptions;
      // An id in Gymnasium's registry has a time limit of its own, which the given one replaces.
      if (
        typeof source === "string" &&
        runsInPython(source) &&
        envOptions.maxEpisodeSteps !== undefined
      )
        options.max_episode_steps = -1;
      env = await waitFor("env", "Making the env", makeBareEnv(source, options, index, pythons));
      if (typeof source !== "function") noteOptions(env, allOptions(source, envOptions));
      if (isMultiAgentEnv(env)) {
        if (wrappers.some((one) => (one as { name?: unknown }).name !== "TimeLimit"))
          throw manyAgents();
        env = new PackedWorld(env);
      }
      if (maxEpisodeSteps !== Infinity) env = new TimeLimit(env, maxEpisodeSteps);
    }
    const wrapped = await waitFor(
      "env",
      "Making the env's wrappers",
      applyWrappers(env, wrappers, index),
    );
    noteFactory(wrapped, source, () => buildEnv(recipe, index, pythons));
    return wrapped;
  } catch (error) {
    if (env) await discardEnvs([env]);
    throw blameSetUp(index, error);
  }
}

async function makeBareEnv(
  source: EnvSource,
  given: object,
  index: number,
  pythons?: PythonPool,
): Promise<Env> {
  if (typeof source === "function" && Object.keys(given).length > 0) {
    throw new OptionError(
      `The envOptions ${inspect(given)} cannot reach an env that a function makes. ` +
        `Pass them yourself, as in () => new MyEnv(options).`,
    );
  }
  const options = typeof source === "function" ? {} : cloneOptions(allOptions(source, given));
  let env: unknown;
  if (typeof source === "function") env = await source(index);
  else if (runsInPython(source)) env = await pythons!.open(source, options);
  else if (typeof source === "string") env = makeEnv(source, given as MakeEnvOptions);
  else env = await callExport(source, options, index);
  checkIsEnv(env);
  return env;
}
