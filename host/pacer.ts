import { nextTurn } from "./platform.js";

/** How long a loop may keep timers and Ctrl-C waiting. */
const TURN_MS = 20;
const MAX_STRIDE = 32;

/** Lets a long loop yield to the event loop now and then. Give each kind of step its own. */
export class Pacer {
  #turnStart = performance.now();
  #lastLook = this.#turnStart;
  #stride = 1;
  #countdown = 1;

  /** Call once per step, and await the result if there is one. */
  tick(): Promise<void> | undefined {
    if (--this.#countdown > 0) return undefined;
    // Reading the clock costs as much as a small step, so fast loops look at it less often.
    const now = performance.now();
    this.#stride = now - this.#lastLook < 2 ? Math.min(2 * this.#stride, MAX_STRIDE) : 1;
    this.#countdown = this.#stride;
    this.#lastLook = now;
    return now - this.#turnStart < TURN_MS ? undefined : this.#yield();
  }

  async #yield(): Promise<void> {
    await nextTurn();
    this.#turnStart = this.#lastLook = performance.now();
  }
}
