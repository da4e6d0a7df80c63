import { maySleep } from "../../../../host/platform.js";

/**
 * The one shared word through which the main thread hands a helper its work. A positive value is
 * the number of a task on offer. Either side may claim it, so a slow helper holds nobody up.
 */
export const Mailbox = { ABSENT: 0, STARTING: -1, IDLE: -2, BUSY: -3, FAILED: -4 } as const;

/** A few cache lines, so that helpers do not disturb each other. */
export const MAILBOX_BYTES = 256;
/** The word that counts who is asleep. It is on a line of its own, which seldom changes hands. */
const SLEEPERS = 32;

/** About 100 µs: longer than the gap between two minibatches, and cheaper than waking up. */
const SPINS = 10_000;

/** Waits for the mailbox to change from `state`, spinning briefly before it sleeps. It may return early. */
export function waitWhile(mailbox: Int32Array, state: number, timeout?: number): void {
  for (let spin = 0; spin < SPINS; spin++) if (Atomics.load(mailbox, 0) !== state) return;
  if (!maySleep) return;
  Atomics.add(mailbox, SLEEPERS, 1);
  Atomics.wait(mailbox, 0, state, timeout);
  Atomics.sub(mailbox, SLEEPERS, 1);
}

/** Call after changing the mailbox. Notifying takes a lock that all threads share, so it is spared if it can be. */
export function wake(mailbox: Int32Array): void {
  if (Atomics.load(mailbox, SLEEPERS) > 0) Atomics.notify(mailbox, 0);
}

/** Changes the mailbox from `from` to `to`, unless the other side got there first. */
export function swap(mailbox: Int32Array, from: number, to: number): boolean {
  return Atomics.compareExchange(mailbox, 0, from, to) === from;
}
