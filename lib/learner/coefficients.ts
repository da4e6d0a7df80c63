import type { Engine, Slot } from "../../compiler/engine.js";
import { isSchedule, remainingFor, scheduleValue } from "../../core/schedules.js";
import type { ProgressRemaining, Schedule } from "../../core/schedules.js";

/** Options that enter programs as scalar slots, so that schedules and `setOptions` can move them. */
export class Coefficients {
  /** Those that have a slot. */
  readonly names: string[] = [];
  /** What `update` last wrote, before rounding to float32. */
  readonly values: Record<string, number> = {};
  readonly #slots: Record<string, Slot<"float32">> = {};
  readonly #engine: Engine;
  readonly #options: () => Readonly<Record<string, unknown>>;

  constructor(engine: Engine, options: () => Readonly<Record<string, unknown>>) {
    this.#engine = engine;
    this.#options = options;
  }

  /** Nothing, for an option that is neither a number nor a schedule. */
  slotOf(name: string): Slot<"float32"> | undefined {
    const value = this.#options()[name];
    if (typeof value !== "number" && !isSchedule(value)) return undefined;
    if (!this.names.includes(name)) this.names.push(name);
    return (this.#slots[name] ??= this.#engine.slot([]));
  }

  update(progressRemaining: ProgressRemaining): void {
    const options = this.#options();
    for (const name of this.names) {
      const remaining = remainingFor(name, progressRemaining);
      const value = scheduleValue(options[name] as Schedule, remaining, name);
      if (value === this.values[name]) continue;
      this.#slots[name].data[0] = this.values[name] = value;
      this.#slots[name].upload();
    }
  }
}
