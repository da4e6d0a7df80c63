import type { Unroll } from "../messages/unroll.js";

/** How long `wait` lasts at most, so that the learner sees signals and time limits. */
const PATIENCE_MS = 100;

/** Unrolls in the order of their arrival. Past `size` of them, whoever adds one is made to wait. */
export class UnrollQueue {
  readonly #size: number;
  readonly #unrolls: Unroll[] = [];
  readonly #held: (() => void)[] = [];
  #wake: (() => void) | undefined;
  #failure: Error | undefined;

  constructor(size: number) {
    this.#size = size;
  }

  get length(): number {
    return this.#unrolls.length;
  }

  add(unroll: Unroll): Promise<void> {
    if (this.#failure) return Promise.resolve();
    this.#unrolls.push(unroll);
    this.#wake?.();
    if (this.length <= this.#size) return Promise.resolve();
    return new Promise((resolve) => this.#held.push(resolve));
  }

  /** The oldest unroll, if there is one. Throws once the queue has failed. */
  take(): Unroll | undefined {
    if (this.#failure) throw this.#failure;
    this.#held.shift()?.();
    return this.#unrolls.shift();
  }

  /** Resolves when there may be something to take. */
  wait(): Promise<void> {
    return new Promise((resolve) => {
      const timer = setTimeout(() => this.#wake?.(), PATIENCE_MS);
      this.#wake = () => {
        clearTimeout(timer);
        this.#wake = undefined;
        resolve();
      };
    });
  }

  fail(error: Error): void {
    this.#failure ??= error;
    this.#wake?.();
    for (const release of this.#held.splice(0)) release();
  }
}
