import { OptionError } from "../core/errors.js";
import type { TrainingEvent } from "./events.js";

type Counter = "numTimesteps" | "numEpisodes";

/**
 * Comes due each time one of a model's counters reaches or passes a multiple. It goes by the
 * counter alone, so the rhythm holds across `learn` calls and after a resume.
 */
export class Cadence {
  readonly #counter: Counter;
  readonly #period: number;
  #next = 0;

  /** Takes two options of `owner` by name, of which one must be set: timesteps, then episodes. */
  constructor(owner: string, periods: Record<string, number | undefined>) {
    const [[stepsName, steps], [episodesName, episodes]] = Object.entries(periods);
    const period = steps ?? episodes;
    if (period === undefined || (steps !== undefined && episodes !== undefined)) {
      throw new OptionError(
        `${owner} was given ${period ? "both" : "neither"} of ${stepsName} (in timesteps) and ` +
          `${episodesName} (in episodes), but needs exactly one.`,
      );
    }
    this.#counter = steps === undefined ? "numEpisodes" : "numTimesteps";
    this.#period = period;
  }

  start(event: TrainingEvent): void {
    this.#next = (Math.floor(event[this.#counter] / this.#period) + 1) * this.#period;
  }

  /** True once for each step that reaches a multiple. */
  isDue(event: TrainingEvent): boolean {
    if (event[this.#counter] < this.#next) return false;
    this.start(event);
    return true;
  }
}
