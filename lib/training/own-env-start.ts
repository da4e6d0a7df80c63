// The library's VecEnvs tell each env from a saved one. A user's own is compared as a whole.
import type { Serializable } from "../../core/serializable.js";
import type { Env, ResetOptions } from "../../vec-env/env.js";
import { findDifference, historyOf, readStart } from "../../vec-env/stepping/env-start.js";
import type { EnvStart } from "../../vec-env/stepping/env-start.js";
import { allLayersOf, resumeHooksOf } from "../../vec-env/stepping/resuming.js";
import type { VecEnv } from "../../vec-env/vec-env.js";

const AS_ENVS = new WeakMap<VecEnv, Env>();

export function ownStartOf(env: VecEnv): EnvStart | undefined {
  return historyOf(asOneEnv(env)).start;
}

export function setOwnStart(env: VecEnv, start: EnvStart | undefined): void {
  Object.assign(historyOf(asOneEnv(env)), { start, hasStepped: true });
}

/** Call it just after training has reset `env`. */
export async function noteOwnStart(env: VecEnv, seed: number | undefined): Promise<void> {
  if (resumeHooksOf(env) || ownStartOf(env)) return;
  setOwnStart(env, await readStart(asOneEnv(env), seed, undefined));
}

/** Says how `env` differs from the one that began as `start` and was saved as `state`. It may reset it. */
export async function findOwnDifference(
  env: VecEnv,
  start: EnvStart | undefined,
  state: Serializable,
): Promise<string | undefined> {
  return start && findDifference(asOneEnv(env), start, state, false);
}

function asOneEnv(env: VecEnv): Env {
  const own = allLayersOf(env).at(-1)!;
  const reset = async ({ seed }: ResetOptions): Promise<void> => {
    if (seed !== undefined) own.seed(seed);
    await own.reset();
  };
  if (!AS_ENVS.has(own))
    AS_ENVS.set(own, { reset, getState: () => own.getState() } as unknown as Env);
  return AS_ENVS.get(own)!;
}
