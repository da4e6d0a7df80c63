import { OptionError, inspect, isThenable } from "../core/index.js";
import type { Awaitable, Env, EnvSource } from "./env.js";
import { checkOptions } from "../core/options/index.js";
import { completeVecEnv } from "./own-vec-env.js";
import { usableCores } from "../host/workers/core-share.js";
import {
  blameSetUp,
  buildEnvs,
  checkSources,
  discardEnvs,
  resolveSource,
  sharedEnvId,
} from "./sources/env-recipe.js";
import type { EnvRecipe } from "./sources/env-recipe.js";
import { noteRecipes } from "./sources/env-origin.js";
import { makeEnv } from "./sources/registry.js";
import {
  BaseVecEnv,
  TAKES_WORLDS,
  VEC_ENV_OPTIONS,
  type VecEnvOptions,
} from "./stepping/base-vec-env.js";
import { noteFactory } from "./stepping/env-start.js";
import { LocalGroup } from "./stepping/local-group.js";
import { isVecEnv, type OwnVecEnv, type VecEnv } from "./vec-env.js";
import { BUILT_IN_GAMES } from "./envs/index.js";
import { isMultiAgentEnv, type MultiAgentEnv } from "./multi-agent/multi-agent-env.js";
import { PackedWorld } from "./multi-agent/packed-world.js";
import { unpackWorlds } from "./multi-agent/unpack-worlds.js";

/**
 * Envs that run on the caller's thread: the fastest choice unless a step takes tens of
 * microseconds or more. Async envs wait side by side.
 */
export class DummyVecEnv extends BaseVecEnv {
  /** The envs themselves, with their wrappers. */
  readonly envs: readonly Env[];

  /** Takes an id, or a function that makes an env at once, for each env. */
  constructor(
    sources: readonly (string | ((index: number) => Env))[],
    options: VecEnvOptions = {},
  ) {
    checkOptions("DummyVecEnv", options, VEC_ENV_OPTIONS);
    checkSources("DummyVecEnv", sources);
    const envs: Env[] = [];
    let group: LocalGroup;
    try {
      for (const source of sources) envs.push(makeEnvNow(source, envs.length));
      group = new LocalGroup(envs, { first: 0, autoReset: options.autoReset ?? true });
    } catch (error) {
      void discardEnvs(envs);
      throw error;
    }
    super([group], { envId: sharedEnvId(sources), ...options });
    this.envs = Object.freeze(envs);
    noteRecipes(
      this,
      sources.map((source) => ({ source: resolveSource(source) })),
    );
  }

  /** Takes any env source, also those that need time: modules, async functions and `gym:` ids. */
  static async create(
    sources: readonly EnvSource[],
    options: VecEnvOptions = {},
  ): Promise<DummyVecEnv> {
    checkOptions("DummyVecEnv", options, VEC_ENV_OPTIONS);
    checkSources("DummyVecEnv", sources);
    const recipes = sources.map((source) => ({ source: resolveSource(source) }));
    return buildDummyVecEnv(recipes, { envId: sharedEnvId(sources), ...options });
  }
}

export async function buildDummyVecEnv(
  recipes: readonly EnvRecipe[],
  options: VecEnvOptions,
  nPythons = usableCores(),
): Promise<DummyVecEnv> {
  const envs = await buildEnvs(recipes, 0, nPythons);
  const made = envs.map((env) => () => env);
  return noteRecipes(new DummyVecEnv(made, options), recipes);
}

/** A VecEnv as it is, or a DummyVecEnv around one env or the env that an id names. */
export function toVecEnv(env: OwnVecEnv | Env | MultiAgentEnv | string): VecEnv {
  if (isVecEnv(env)) return completeVecEnv(env);
  const envId = typeof env === "string" && Object.hasOwn(BUILT_IN_GAMES, env) ? env : undefined;
  const world = envId ? makeEnv(envId) : env;
  if (isMultiAgentEnv(world)) {
    const packed = new PackedWorld(world);
    const options = { envId, [TAKES_WORLDS]: true };
    return unpackWorlds(new DummyVecEnv([() => packed], options), !envId);
  }
  if (typeof env === "string") return new DummyVecEnv([env]);
  if (typeof env?.step === "function") return new DummyVecEnv([() => env as Env]);
  throw new OptionError(
    `The env is ${inspect(env)} but must be a VecEnv, an env or an id such as "CartPole-v1". ` +
      (isThenable(env) ? `Put await before makeVecEnv().` : `For an env source, use makeVecEnv().`),
  );
}

function makeEnvNow(given: EnvSource, index: number): Env {
  const source = resolveSource(given);
  let env: Awaitable<Env> | undefined;
  try {
    if (typeof given === "string") env = makeEnv(given, {}, index);
    else if (typeof source === "function") env = source(index) as Awaitable<Env>;
  } catch (error) {
    throw blameSetUp(index, error);
  }
  if (typeof given === "object" || isThenable(env)) {
    throw new OptionError(
      `new DummyVecEnv() is synchronous, but env ${index} takes time to make. ` +
        `Use await DummyVecEnv.create() or await makeVecEnv().`,
    );
  }
  noteFactory(env as Env, source, () => makeEnvNow(given, index));
  return env as Env;
}
