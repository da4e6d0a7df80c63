import type { Serializable } from "../../core/serializable.js";
import { unwrapVecEnv, type VecEnv } from "../vec-env.js";
import type { Attribute, Attributes } from "./attributes.js";
import type { Restored } from "./env-fields.js";

/** What a model needs of the library's own VecEnvs, beyond their public face, to go on with a run. */
export interface ResumeHooks {
  readonly attributes: Attributes;
  restoreAttr(index: number, attribute: Attribute): Promise<Restored>;
  /** Says how the envs differ from those that gave `state`, if they do. It may reset them. */
  findDifference?(state: Serializable, trustsObservation: boolean): Promise<string | undefined>;
}

const HOOKS = new WeakMap<VecEnv, ResumeHooks>();

export function registerResumeHooks(env: VecEnv, hooks: ResumeHooks): void {
  HOOKS.set(env, hooks);
}

/** Looks under all of `env`'s wrappers. */
export function resumeHooksOf(env: VecEnv): ResumeHooks | undefined {
  return HOOKS.get(unwrapVecEnv(env));
}

/** A VecEnv and everything under it, outermost first. */
export function allLayersOf(env: VecEnv): VecEnv[] {
  const { venv } = env as { venv?: VecEnv };
  return venv ? [env, ...allLayersOf(venv)] : [env];
}
