import { UsageError } from "../../core/errors.js";

// A global, since an env's module may import another copy of steady-rl than its worker runs.
const MARK = Symbol.for("steady-rl.env-worker");

export function markAsEnvWorker(): void {
  Object.defineProperty(globalThis, MARK, { value: true });
}

/** Whether this code runs in a worker of a SubprocVecEnv or a ThreadVecEnv. */
export function isEnvWorker(): boolean {
  return MARK in globalThis;
}

/** Stops a script that is also its own env module from starting workers without end. */
export function checkNotInWorker(owner: string): void {
  if (!isEnvWorker()) return;
  throw new UsageError(
    `A ${owner} was made inside a worker, as happens when the env's module is also the script ` +
      `that trains. Move the env to a file of its own, or put the rest under if (!isEnvWorker()).`,
  );
}
