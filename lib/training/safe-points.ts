const LOOK_MS = 250;

/**
 * Keeps snapshots and training apart. While envs step or an update runs, the state is half old
 * and half new, so a snapshot waits for the end; and training waits for snapshots that have begun.
 */
export class SafePoints {
  #isBusy = false;
  readonly #isStalled: () => boolean;
  readonly #waiting: (() => void)[] = [];
  readonly #running = new Set<Promise<unknown>>();
  #timer: NodeJS.Timeout | undefined;

  /** While training `isStalled` in a call to its envs, all but the envs can be saved. */
  constructor(isStalled: () => boolean) {
    this.#isStalled = isStalled;
  }

  /** Calls `take` at once if it is safe, and otherwise as soon as it is. */
  snapshot<Result>(take: () => Promise<Result>): Promise<Result> {
    if (!this.#isSafe) {
      this.#timer ??= setInterval(this.#release, LOOK_MS);
      return new Promise((resolve) => this.#waiting.push(() => resolve(this.snapshot(take))));
    }
    const running = take().finally(() => this.#running.delete(running));
    this.#running.add(running);
    return running;
  }

  /** Begins a stretch of training. Await the result if there is one. */
  enter(): Promise<void> | undefined {
    if (this.#waiting.length > 0) this.#release();
    this.#isBusy = true;
    return this.#running.size > 0 ? this.#settle() : undefined;
  }

  leave(): void {
    this.#isBusy = false;
    // Not at once: the loop has yet to tell the log about this step.
    if (this.#waiting.length > 0) queueMicrotask(this.#release);
  }

  get #isSafe(): boolean {
    return !this.#isBusy || this.#isStalled();
  }

  readonly #release = (): void => {
    while (this.#isSafe && this.#waiting.length > 0) this.#waiting.shift()!();
    if (this.#waiting.length === 0) this.#timer = void clearInterval(this.#timer);
  };

  async #settle(): Promise<void> {
    await Promise.allSettled(this.#running);
  }
}
