import { OptionError } from "../core/errors.js";
import { inspect } from "../core/inspect.js";
import { blameEnv, checkIsEnv } from "./env-results.js";
import type { Env, EnvSource } from "./env.js";
import { callExport, isModuleSource, resolveModuleSource } from "./module-source.js";
import { makeEnv, resolveEnvId } from "./registry.js";
import type { MakeEnvOptions } from "./registry.js";
import { TimeLimit } from "./wrappers/env/time-limit.js";

/** How to make one env. Without functions in it, it can be sent to a worker. */
export interface EnvRecipe {
  source: EnvSource;
  envOptions?: MakeEnvOptions;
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
  if (typeof source === "function" && !("step" in (source.prototype ?? {}))) return source;
  throw new OptionError(
    `${typeof source === "function" ? `The class ${source.name}` : inspect(source)} is not an env ` +
      `source. Give an id such as "CartPole-v1", a function such as () => new MyEnv(), or a ` +
      `module such as { module: "./my-env.js" }.`,
  );
}

/** Makes the envs from `first` on, side by side. If one fails, the others are closed. */
export async function buildEnvs(recipes: readonly EnvRecipe[], first: number): Promise<Env[]> {
  const outcomes = await Promise.allSettled(
    recipes.map((recipe, i) => buildEnv(recipe, first + i)),
  );
  const envs = outcomes.flatMap((outcome) => (outcome.status === "fulfilled" ? outcome.value : []));
  const failure = outcomes.find((outcome) => outcome.status === "rejected");
  if (!failure) return envs;
  await discardEnvs(envs);
  throw failure.reason;
}

/** Closes envs on the way out of an error, which a failure to close must not hide. */
export async function discardEnvs(envs: readonly Env[]): Promise<void> {
  await Promise.allSettled([...new Set(envs)].map(async (env) => env.close?.()));
}

/** Names the env that could not be made, unless the fault is in the options of all. */
export function blameSetUp(index: number, thrown: unknown): Error {
  return thrown instanceof OptionError ? thrown : blameEnv(index, "its set-up", thrown);
}

async function buildEnv({ source, envOptions = {} }: EnvRecipe, index: number): Promise<Env> {
  try {
    return await makeBareEnv(source, envOptions, index);
  } catch (error) {
    throw blameSetUp(index, error);
  }
}

async function makeBareEnv(source: EnvSource, given: MakeEnvOptions, index: number): Promise<Env> {
  if (typeof source === "string") return makeEnv(source, given, index);

  const { maxEpisodeSteps = Infinity, ...options } = given;
  const hasOptions = Object.keys(options).length > 0;
  let env: unknown;
  if (typeof source !== "function") {
    const merged = hasOptions ? { ...(source.options as object), ...options } : source.options;
    env = await callExport(source, structuredClone(merged ?? {}), index);
  } else if (hasOptions) {
    throw new OptionError(
      `The envOptions ${inspect(options)} cannot reach an env that a function makes. ` +
        `Pass them yourself, as in () => new MyEnv(options).`,
    );
  } else {
    env = await source(index);
  }
  checkIsEnv(env);
  return maxEpisodeSteps === Infinity ? env : new TimeLimit(env, maxEpisodeSteps);
}
