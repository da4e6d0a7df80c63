import { Batch, copyData, isList, isRecord, type Serializable } from "../../core/index.js";
import { isDeepStrictEqual } from "../../host/platform.js";
import { allLayersOf } from "../../vec-env/stepping/resuming.js";
import { constantParts, describePart, partsOf } from "../../vec-env/stepping/state-parts.js";
import type { VecEnv } from "../../vec-env/vec-env.js";
import { VecFrameStack } from "../../vec-env/wrappers/vec/vec-frame-stack.js";
import { VecNormalize } from "../../vec-env/wrappers/vec/vec-normalize.js";

/** The own state of one of the user's VecEnv wrappers, when it was saved and when training met it. */
export type WrapperState = { name: string; own: Serializable; start: Serializable };

interface Stateful extends VecEnv {
  readonly venv: VecEnv;
  getOwnState(): Serializable;
  setOwnState(state: Serializable, observations: Batch): Batch;
}

const STARTS = new WeakMap<Stateful, Serializable>();

/** Call it before training first touches `env`. */
export function noteWrapperStarts(env: VecEnv): void {
  for (const wrapper of statefulWrappers(env)) {
    if (!STARTS.has(wrapper)) STARTS.set(wrapper, ownState(wrapper));
  }
}

export function getWrapperStates(env: VecEnv): WrapperState[] {
  return statefulWrappers(env).map((wrapper) => ({
    name: wrapper.constructor.name,
    own: ownState(wrapper),
    start: STARTS.get(wrapper),
  }));
}

/** Says how a wrapper was made otherwise than the saved one, going by what never changed in its state. */
export function findWrapperDifference(
  env: VecEnv,
  saved: readonly WrapperState[],
): string | undefined {
  for (const [wrapper, { name, own, start }] of pairs(env, saved)) {
    const [was, given] = [start, STARTS.get(wrapper)].map((state) => partsOf(state, name));
    const path = constantParts(was, partsOf(own, name)).find(
      (one) => one in given && given[one] !== was[one],
    );
    if (path) return describePart(path, given[path], was[path]);
  }
  return undefined;
}

/**
 * Restores what the wrappers remembered, where the envs begin new episodes. They must be reset
 * afterwards. What never changed in the saved run, and what is per env of another number, stays.
 */
export function setWrapperStates(
  env: VecEnv,
  saved: readonly WrapperState[],
  savedEnvs: number,
): void {
  const isPerEnv = (old: ArrayLike<unknown>, given: ArrayLike<unknown>): boolean =>
    savedEnvs !== env.numEnvs &&
    given.length > 0 &&
    old.length * env.numEnvs === given.length * savedEnvs;
  const merge = (old: unknown, start: unknown, given: unknown): unknown => {
    if (isDeepStrictEqual(old, start) && given !== undefined) return given;
    if (isList(old) && isList(given) && isPerEnv(old, given)) return given;
    const mergeAt = (key: string | number): unknown =>
      merge(at(old, key), at(start, key), at(given, key));
    if (Array.isArray(old) && Array.isArray(given) && old.length === given.length) {
      return old.map((_, index) => mergeAt(index));
    }
    if (!isRecord(old) || !isRecord(given)) return old;
    return { ...given, ...Object.fromEntries(Object.keys(old).map((key) => [key, mergeAt(key)])) };
  };
  for (const [wrapper, { own, start }] of pairs(env, saved)) {
    const state = copyData(merge(own, start, ownState(wrapper))) as Serializable;
    wrapper.setOwnState(state, new Batch(wrapper.venv.observationSpace, env.numEnvs));
  }
}

/** After an exact restore, the run's own beginning is the one to compare with. */
export function adoptWrapperStarts(env: VecEnv, saved: readonly WrapperState[]): void {
  for (const [wrapper, { start }] of pairs(env, saved)) STARTS.set(wrapper, start);
}

/** Each wrapper with the state of the saved one of its class, in order. */
function pairs(env: VecEnv, saved: readonly WrapperState[]): [Stateful, WrapperState][] {
  const left = [...saved];
  return statefulWrappers(env).flatMap((wrapper): [Stateful, WrapperState][] => {
    const index = left.findIndex(({ name }) => name === wrapper.constructor.name);
    const [state] = index < 0 ? [] : left.splice(index, 1);
    return state?.own === undefined ? [] : [[wrapper, state]];
  });
}

/** The model itself keeps the statistics, and a frame stack holds nothing but its episodes. */
function statefulWrappers(env: VecEnv): Stateful[] {
  return (allLayersOf(env) as Partial<Stateful>[]).filter(
    (layer): layer is Stateful =>
      !!layer.getOwnState &&
      !!layer.setOwnState &&
      !(layer instanceof VecNormalize || layer instanceof VecFrameStack),
  );
}

function ownState(wrapper: Stateful): Serializable {
  try {
    return copyData(wrapper.getOwnState(), "copy");
  } catch {
    // It may have none before its first reset. A save reports any other failure.
    return undefined;
  }
}

function at(value: unknown, key: string | number): unknown {
  return (value as Record<string | number, unknown> | null | undefined)?.[key];
}
