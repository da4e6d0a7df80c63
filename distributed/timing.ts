import { once } from "node:events";
import { setTimeout } from "node:timers/promises";

export const HEARTBEAT_MS = 1000;
/** How long a key outlives the last sign of life from its run, so that a killed run leaves nothing. */
export const LEASE_MS = 30_000;
/** Time enough to say goodbye and tidy up, on a server that answers. */
export const FAREWELL_MS = 2000;

/** Waits for `ms`, or until `signal` aborts. */
export function pause(ms: number, signal: AbortSignal): Promise<void> {
  return setTimeout(ms, undefined, { signal }).catch(() => {});
}

/** Runs `work` now, and again `ms` after each time it ends, until `signal` aborts. */
export async function repeat(
  ms: number,
  signal: AbortSignal,
  work: () => Promise<unknown>,
): Promise<void> {
  while (!signal.aborted) {
    await work();
    await pause(ms, signal);
  }
}

/** Waits for `work`, but for no more than `ms`. Answers whether it was done in time. */
export async function within(ms: number, work: Promise<unknown>): Promise<boolean> {
  const done = new AbortController();
  const stop = (): void => done.abort();
  work.then(stop, stop);
  await pause(ms, done.signal);
  return done.signal.aborted;
}

export async function aborted(signal: AbortSignal): Promise<void> {
  if (!signal.aborted) await once(signal, "abort");
}
