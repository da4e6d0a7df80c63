// Marks that stop a script which is also its own env or objective from starting workers without end.
import { UsageError } from "../../core/errors.js";

// Globals, since the user's module may import another copy of steady-rl than its worker runs.
const ENV_WORKER = Symbol.for("steady-rl.env-worker");
const JOB_WORKER = Symbol.for("steady-rl.job-worker");

export function markAsEnvWorker(): void {
  Object.defineProperty(globalThis, ENV_WORKER, { value: true });
}

export function markAsJobWorker(): void {
  Object.defineProperty(globalThis, JOB_WORKER, { value: true });
}

/** Whether this code runs in a worker of a SubprocVecEnv or a ThreadVecEnv. */
export function isEnvWorker(): boolean {
  return ENV_WORKER in globalThis;
}

export function checkNotInWorker(owner: string): void {
  if (!isEnvWorker()) return;
  throw new UsageError(
    `A ${owner} was made inside a worker, as happens when the env's module is also the script ` +
      `that trains. Move the env to a file of its own, or put the rest under if (!isEnvWorker()).`,
  );
}

export function checkNotInJob(owner: string): void {
  if (!(JOB_WORKER in globalThis)) return;
  throw new UsageError(
    `${owner} was called inside a worker, as happens when the objective's module is also the ` +
      `script that searches. Move the objective to a file of its own.`,
  );
}
