import { OptionError, inspect, type Serializable } from "../../core/index.js";
import type { SavedState } from "../storage/saved-state.js";
import { readSpans, remainingAt, saveSpans, type Span } from "./schedule-spans.js";

/** Where a `learn` call ends: at whichever count is reached first. Either may be Infinity. */
export type Budget = { readonly timesteps: number; readonly episodes: number };

/** How far training has come, and how far the latest `learn` call meant to go. */
export class Progress {
  timesteps = 0;
  episodes = 0;
  budget: Budget | undefined;
  /** By the name of the option that holds a schedule, or its first value. */
  schedules = new Map<string, Span>();

  /** Where a schedule stands, from 1 to 0. */
  readonly remaining = (name: string): number => {
    const span = this.schedules.get(name);
    return span ? remainingAt(span, this.timesteps) : 1;
  };

  /** The budget for `learn(timesteps, { maxEpisodes })`. Without `timesteps`, the last one goes on. */
  plan(timesteps: number | undefined, maxEpisodes: number | undefined): Budget {
    const episodes = after(this.episodes, maxEpisodes ?? Infinity);
    if (timesteps !== undefined) {
      if (timesteps === Infinity || (Number.isSafeInteger(timesteps) && timesteps >= 0)) {
        return { timesteps: after(this.timesteps, timesteps), episodes };
      }
      throw new OptionError(
        `learn was given ${inspect(timesteps)} as its timesteps but needs a whole number, ` +
          `0 or more, or Infinity. Options come second, as in learn(100_000, { callback }).`,
      );
    }
    const { budget } = this;
    if (maxEpisodes !== undefined) {
      const isUnfinished =
        budget && this.timesteps < budget.timesteps && this.episodes < budget.episodes;
      return { timesteps: isUnfinished ? budget.timesteps : Infinity, episodes };
    }
    if (budget) return budget;
    throw new OptionError(
      "learn() finishes an interrupted run, but this model has not trained yet. " +
        "Give it a number of timesteps, as in learn(100_000).",
    );
  }

  getState(): Serializable {
    const { timesteps, episodes, budget } = this;
    return { timesteps, episodes, budget, schedules: saveSpans(this.schedules) };
  }

  setState(saved: SavedState): void {
    this.timesteps = saved.count("timesteps");
    this.episodes = saved.count("episodes");
    if (saved.has("schedules")) this.schedules = readSpans(saved.part("schedules"));
    if (!saved.has("budget")) return;
    const budget = saved.part("budget");
    const limit = (key: string): number =>
      budget.raw(key) === Infinity ? Infinity : budget.count(key);
    this.budget = { timesteps: limit("timesteps"), episodes: limit("episodes") };
  }
}

/** People pass the largest safe integer to mean "no end", and the sum must still be one. */
function after(count: number, more: number): number {
  return more === Infinity ? more : Math.min(count + more, Number.MAX_SAFE_INTEGER);
}
