import { OptionError, inspect } from "../../../core/index.js";
import { checkIsEnv } from "../../stepping/env-results.js";
import type { Awaitable, Env, ModuleSource } from "../../env.js";
import { checkKnownOptions, nearestName } from "../../../core/options/index.js";
import {
  callExport,
  cloneOptions,
  isClass,
  isModuleSource,
  resolveModuleSource,
} from "../../sources/module-source.js";
import { AtariWrapper } from "./atari-wrapper.js";
import { ClipAction, RescaleAction } from "./box-actions.js";
import { ClipReward } from "./clip-reward.js";
import { FrameSkip } from "./frame-skip.js";
import { LastActionReward } from "./last-action-reward.js";
import { noteWrapped } from "./record-wrappers.js";
import { TimeLimit } from "./time-limit.js";
import { WarpFrame } from "./warp-frame.js";

const BUILT_IN = {
  AtariWrapper,
  ClipAction,
  ClipReward,
  FrameSkip,
  LastActionReward,
  RescaleAction,
  TimeLimit,
  WarpFrame,
};

/** A built-in env wrapper, as `wrappers` names it. */
export type WrapperName = keyof typeof BUILT_IN;
type WrapperClass = new (env: Env, options: never) => Env;

/**
 * A built-in wrapper by name, with or without options; a module whose export takes
 * `(env, options, index)`; or, except in workers, a wrapper class or a function of the env.
 */
export type WrapperSource =
  | WrapperName
  | { name: WrapperName; options?: object }
  | ModuleSource
  | WrapperClass
  | ((env: Env, index: number) => Awaitable<Env>);

/** Checks a list of wrappers, and pins it down so that it means the same in a worker. */
export function resolveWrappers(wrappers: readonly WrapperSource[]): WrapperSource[] {
  if (!Array.isArray(wrappers)) {
    throw new OptionError(
      `The wrappers are ${inspect(wrappers)} but must be an array, innermost first, ` +
        `as in ["ClipAction", { name: "TimeLimit", options: { maxEpisodeSteps: 100 } }].`,
    );
  }
  return wrappers.map(resolveWrapper);
}

/** Wraps one env in each of `wrappers`, innermost first. */
export async function applyWrappers(
  bare: Env,
  wrappers: readonly WrapperSource[],
  index = 0,
): Promise<Env> {
  let env = bare;
  for (const wrapper of resolveWrappers(wrappers)) {
    const wrapped = await wrap(env, wrapper, index);
    checkIsEnv(wrapped);
    noteWrapped(wrapped, env);
    env = wrapped;
  }
  return env;
}

function wrap(env: Env, wrapper: WrapperSource, index: number): unknown {
  if (isModuleSource(wrapper)) return callExport(wrapper, env, wrapper.options ?? {}, index);
  if (typeof wrapper === "function") {
    return isClass(wrapper) || "step" in (wrapper.prototype ?? {})
      ? Reflect.construct(wrapper, [env])
      : Reflect.apply(wrapper, undefined, [env, index]);
  }
  const { name, options = {} } = wrapper as { name: WrapperName; options?: object };
  return new BUILT_IN[name](env, options as never);
}

function resolveWrapper(wrapper: WrapperSource): WrapperSource {
  if (isModuleSource(wrapper)) return resolveModuleSource(wrapper);
  const names = Object.keys(BUILT_IN) as WrapperName[];
  if (typeof wrapper === "function") {
    if (wrapper.prototype && "stepWait" in wrapper.prototype) throw notForOneEnv(wrapper.name);
    const name = names.find((known) => BUILT_IN[known] === wrapper);
    return name ? { name } : wrapper;
  }

  const named = typeof wrapper === "string" ? { name: wrapper } : wrapper;
  if (typeof (named as Partial<Env> | null)?.step === "function") {
    throw new OptionError(
      `"wrappers" holds a ${named.constructor.name} that already has its env, but each env needs ` +
        `one of its own. Give { name, options }, the class, or a function (env) => new …(env).`,
    );
  }
  checkKnownOptions("A wrapper", named, ["name", "options", "module"]);
  if (names.includes(named.name)) return cloneOptions(named);
  if (/^Vec/.test(named.name)) throw notForOneEnv(named.name);
  throw new OptionError(
    `There is no wrapper ${inspect(named.name)}. Did you mean ` +
      `"${nearestName(String(named.name), names)}"? The built-in ones are ${names.join(", ")}. ` +
      `For your own, give { module: "./my-wrapper.js" }.`,
  );
}

function notForOneEnv(name: string): OptionError {
  return new OptionError(
    `${name} wraps a whole VecEnv, but "wrappers" wraps each env. ` +
      `Write new ${name}(await makeVecEnv(…)).`,
  );
}
