/**
 * Keeps snapshots and training apart. While envs step or an update runs, the state is half old
 * and half new, so a snapshot waits for the end; and training waits for snapshots that have begun.
 */
export class SafePoints {
  #isBusy = false;
  readonly #waiting: (() => void)[] = [];
  readonly #running = new Set<Promise<unknown>>();

  /** Calls `take` at once if it is safe, and otherwise as soon as it is. */
  snapshot<Result>(take: () => Promise<Result>): Promise<Result> {
    if (this.#isBusy) {
      return new Promise((resolve) => this.#waiting.push(() => resolve(this.snapshot(take))));
    }
    const running = take().finally(() => this.#running.delete(running));
    this.#running.add(running);
    return running;
  }

  /** Begins a stretch of training. Await the result if there is one. */
  enter(): Promise<void> | undefined {
    this.#release();
    this.#isBusy = true;
    return this.#running.size > 0 ? this.#settle() : undefined;
  }

  leave(): void {
    this.#isBusy = false;
    // Not at once: the loop has yet to tell the log about this step.
    if (this.#waiting.length > 0) queueMicrotask(this.#release);
  }

  readonly #release = (): void => {
    while (!this.#isBusy && this.#waiting.length > 0) this.#waiting.shift()!();
  };

  async #settle(): Promise<void> {
    await Promise.allSettled(this.#running);
  }
}
