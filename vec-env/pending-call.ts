import { EnvError } from "../core/errors.js";
import { unwrapVecEnv, type VecEnv } from "./vec-env.js";
import { GAVE_UP, PATIENCE_MS, waitFor, within } from "./waiting.js";

const PENDING = new WeakMap<VecEnv, Promise<unknown>>();

/** Notes that a stop left `env` in a call, which `work` is still waiting for. */
export function notePendingCall(env: VecEnv, work: Promise<unknown>): void {
  const forget = (): boolean => PENDING.delete(unwrapVecEnv(env));
  PENDING.set(unwrapVecEnv(env), work.then(forget, forget));
}

/** Lets such a call end before `env` is used again. */
export async function awaitPendingCall(env: VecEnv): Promise<void> {
  const call = PENDING.get(unwrapVecEnv(env));
  if (!call || (await waitFor("vecEnv", "The env", call, within(PATIENCE_MS))) !== GAVE_UP) return;
  throw new EnvError(
    "The env has still not finished the call that it was in when it was last stopped. Close it " +
      "and use a new one: for training, give that to setEnv().",
  );
}
