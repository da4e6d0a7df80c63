import { UsageError } from "../../core/errors.js";
import type { VecStepResult } from "../vec-env.js";

/** A step between `stepAsync` and `stepWait`. */
export class SplitStep {
  #step: Promise<VecStepResult> | undefined;

  start(step: () => Promise<VecStepResult>): void {
    this.checkNone("stepAsync()");
    this.#step = step();
    // A failure is reported by stepWait(), however much later that is called.
    this.#step.catch(() => {});
  }

  async finish(): Promise<VecStepResult> {
    const step = this.#step;
    if (!step) throw new UsageError("stepWait() has nothing to wait for. Call stepAsync() first.");
    this.#step = undefined;
    return step;
  }

  /** Refuses `call` while a step has yet to be collected. */
  checkNone(call: string): void {
    if (!this.#step) return;
    throw new UsageError(`${call} was called after stepAsync(). Await stepWait() first.`);
  }
}
