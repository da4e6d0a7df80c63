import type { Engine, Slot } from "../../compiler/engine.js";
import { remainingFor, scheduleValue } from "../../core/schedules.js";
import type { ProgressRemaining, Schedule } from "../../core/schedules.js";

/** Options that enter programs as scalar slots, so that schedules and `setOptions` can move them. */
export class Coefficients {
  /** A slot for each of the named options that is not null. */
  readonly slots: Readonly<Record<string, Slot<"float32">>>;
  /** What `update` last wrote, before rounding to float32. */
  readonly values: Record<string, number> = {};
  readonly #names: readonly string[];
  readonly #options: () => Readonly<Record<string, unknown>>;

  constructor(engine: Engine, options: () => object, names: readonly string[]) {
    this.#options = options as () => Record<string, unknown>;
    this.#names = names.filter((name) => this.#options()[name] !== null);
    this.slots = Object.fromEntries(this.#names.map((name) => [name, engine.slot([])]));
  }

  update(progressRemaining: ProgressRemaining): void {
    const options = this.#options();
    for (const name of this.#names) {
      const remaining = remainingFor(name, progressRemaining);
      const value = scheduleValue(options[name] as Schedule, remaining, name);
      if (value === this.values[name]) continue;
      this.slots[name].data[0] = this.values[name] = value;
      this.slots[name].upload();
    }
  }
}
