import { flattenCallbacks, type Callback } from "./callback.js";
import { StopTrainingOnTime } from "./stop-training.js";

/** The longest that a timer can be set for. */
const MAX_TIMER_MS = 2 ** 31 - 1;

/** The clock of a `learn` call's StopTrainingOnTime, which also runs while no hook is called. */
export class Deadline {
  isUp = false;
  readonly #limits: StopTrainingOnTime[];
  readonly #controller = new AbortController();
  /** Until `start`, the time counts from here, for envs that hang in their first reset. */
  #madeAt: number | undefined = performance.now();
  #timer: NodeJS.Timeout | undefined;

  constructor(callback: Callback | undefined) {
    this.#limits = flattenCallbacks(callback).filter((one) => one instanceof StopTrainingOnTime);
  }

  get isDue(): boolean {
    const seconds = (performance.now() - (this.#madeAt ?? Infinity)) / 1000;
    return this.isUp || this.#limits.some((limit) => limit.seconds <= seconds);
  }

  /** Gives a signal that aborts with `given`, and when the time is up. */
  start(given: AbortSignal | undefined): AbortSignal | undefined {
    this.#madeAt = undefined;
    const left = Math.min(...this.#limits.map((limit) => limit.start()));
    if (left > MAX_TIMER_MS) return given;
    this.#timer = setTimeout(() => this.end(), Math.max(0, left));
    const { signal } = this.#controller;
    return given ? AbortSignal.any([given, signal]) : signal;
  }

  end(): void {
    this.isUp = true;
    this.#controller.abort();
  }

  hasCaused(error: unknown): boolean {
    const reason: unknown = this.#controller.signal.reason;
    return this.isUp && (error === reason || (error as Error | undefined)?.cause === reason);
  }

  clear(): void {
    clearTimeout(this.#timer);
  }
}
