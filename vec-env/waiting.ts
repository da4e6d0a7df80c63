// Every wait for the user's code goes through here, so that none hangs without a word. Time is
// counted in the ticks of one timer: a step then costs no clock, and a busy thread blames nobody.
import { EnvError } from "../core/errors.js";
import { emitWarning, inBackground, nextTurn, onIdle } from "../host/platform.js";

const TICK_MS = 250;
/** How long a call gets once a stop or a save is waiting for it. */
export const PATIENCE_MS = 5000;
const WARNING_MS = 10_000;
/** When nothing holds the event loop, timers that do not hold it get this long to end the wait. */
const DRAINED_MS = 2000;

/**
 * What is waited for, innermost first. The innermost of nested waits is the one to blame. Work
 * `elsewhere`, on another thread, may take long and speaks for itself.
 */
const LEVELS = ["env", "vecEnv", "elsewhere", "hook"] as const;
type Level = (typeof LEVELS)[number];

/** What `watch` gives when it has stopped waiting. */
export const GAVE_UP = Symbol("gave up");

export interface Limits {
  /** Whether someone wants the wait to end. */
  isStopping(): boolean;
  patienceMs?: number;
}

interface Watch {
  readonly wait: Wait;
  readonly limits: Limits | undefined;
  giveUp(): void;
  fail(error: Error): void;
}

interface Holder {
  ref(): unknown;
  unref(): unknown;
}

const watches = new Set<Watch>();
const warned = new Set<Level>();
let ticker: NodeJS.Timeout | undefined;
let holder: Holder | undefined;

/** One call to the user's code at a time: `begin` and `end` mark each, and `watch` spans them all. */
export class Wait {
  readonly level: Level;
  /** Names the call in progress, as in "The env's step()". */
  what: string | undefined;
  elapsedMs = 0;
  stoppingMs = 0;
  hasDrained = false;
  /** The slowest call that did end. One that takes up to twice as long is slow, and not hung. */
  longestMs = 0;
  #serial = 0;

  constructor(level: Level) {
    this.level = level;
  }

  get isOverdue(): boolean {
    return this.what !== undefined && this.elapsedMs >= Math.max(PATIENCE_MS, 2 * this.longestMs);
  }

  begin(what: string): number {
    this.what = what;
    this.elapsedMs = this.stoppingMs = 0;
    this.hasDrained = false;
    return ++this.#serial;
  }

  /** False if the call was given up on meanwhile. Its caller must then touch nothing. */
  end(serial: number): boolean {
    if (serial !== this.#serial) return false;
    this.what = undefined;
    if (this.elapsedMs > this.longestMs) this.longestMs = this.elapsedMs;
    return true;
  }

  /** Settles as `work` does, unless one of its calls can never end, or outlasts a stop. */
  watch<Value>(work: PromiseLike<Value>, limits?: Limits): Promise<Value | typeof GAVE_UP> {
    return new Promise((resolve, reject) => {
      const leaving =
        <Outcome>(settle: (outcome: Outcome) => void) =>
        (outcome: Outcome): void => {
          if (!watches.delete(watch)) return;
          this.what = undefined;
          this.#serial++;
          settle(outcome);
        };
      const finish = leaving(resolve);
      const watch = { wait: this, limits, giveUp: () => finish(GAVE_UP), fail: leaving(reject) };
      watches.add(watch);
      work.then(finish, watch.fail);
      ticker ??= inBackground(setInterval(tick, TICK_MS));
    });
  }
}

/** Waits for one call. Without `limits` it never gives up. */
export function waitFor<Value>(
  level: Level,
  what: string,
  call: PromiseLike<Value>,
): Promise<Value>;
export function waitFor<Value>(
  level: Level,
  what: string,
  call: PromiseLike<Value>,
  limits: Limits,
): Promise<Value | typeof GAVE_UP>;
export function waitFor(
  level: Level,
  what: string,
  call: PromiseLike<unknown>,
  limits?: Limits,
): Promise<unknown> {
  const wait = new Wait(level);
  wait.begin(what);
  return wait.watch(call, limits);
}

/** The limits of a call that only gets so long, stop or no stop. */
export function within(patienceMs: number): Limits {
  return { isStopping: () => true, patienceMs };
}

/** In a worker: names what keeps it alive, which would hide that a wait can never end. */
export function heldOpenBy(handle: Holder): void {
  holder = handle;
}

function tick(): void {
  if (watches.size === 0) ticker = void clearInterval(ticker);
  for (const watch of watches) {
    const { wait, limits } = watch;
    if (wait.what === undefined) continue;
    wait.elapsedMs += TICK_MS;
    if (limits?.isStopping()) {
      wait.stoppingMs += TICK_MS;
      const { patienceMs = PATIENCE_MS } = limits;
      if (wait.stoppingMs > patienceMs && wait.elapsedMs > 2 * wait.longestMs) watch.giveUp();
    } else if (wait.elapsedMs === WARNING_MS) {
      holder?.unref();
      if (innermost([...watches]).includes(watch)) warnOf(wait);
    }
  }
}

function warnOf({ level, what }: Wait): void {
  if (level === "elsewhere" || warned.has(level)) return;
  warned.add(level);
  emitWarning(
    `${what} has not finished after ${WARNING_MS / 1000} s, and is still waited for. If it is ` +
      `not just slow, look for an endless loop, or a promise that nothing resolves.`,
    "Waiting",
  );
}

function innermost(all: readonly Watch[]): Watch[] {
  const level = LEVELS.find((one) => all.some(({ wait }) => wait.level === one));
  return all.filter(({ wait }) => wait.level === level);
}

// Node would now exit with code 13, or 0, and print nothing.
onIdle(() => {
  const pending = [...watches].filter(({ wait }) => wait.what !== undefined);
  if (pending.length === 0) return void holder?.ref();
  const isStopping = pending.some(({ limits }) => limits?.isStopping());
  const stuck = innermost(pending);
  if (isStopping || !stuck.every(({ wait }) => wait.hasDrained)) {
    for (const { wait } of stuck) wait.hasDrained = true;
    return void setTimeout(() => {}, isStopping ? TICK_MS : DRAINED_MS);
  }
  for (const watch of stuck) watch.fail(neverEnds(watch.wait));
  // So that this is called again, for waits further out.
  void nextTurn();
});

function neverEnds({ level, what }: Wait): Error {
  const advice =
    level === "hook"
      ? "Look for a promise that nothing resolves."
      : "Look for a promise that nothing resolves, or for envs that wait for each other: each " +
        "must be able to step and reset by itself.";
  return new EnvError(
    `${what} can never finish: it waits for a promise, and nothing is left running that could ` +
      `settle it. ${advice}`,
  );
}
