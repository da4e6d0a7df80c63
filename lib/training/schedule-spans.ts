import type { Serializable } from "../../core/serializable.js";
import type { SavedState } from "../storage/saved-state.js";

/** The timesteps over which one schedule's progress remaining falls, in a straight line, to 0. */
export type Span = {
  /** The timestep that `scheduleTimesteps` counts from. */
  origin: number;
  /** At the timestep `since`, this much remained. */
  since: number;
  remaining: number;
  end: number;
  /** Whether the user has given the same schedule again since the last `learn` call. */
  isRepeated: boolean;
  /** Of a function. It is all that a checkpoint has to tell it from another. */
  firstValue?: number;
};

export function newSpan(origin: number, since: number, end: number): Span {
  return { origin, since, remaining: 1, end, isRepeated: false };
}

export function remainingAt({ since, remaining, end }: Span, timestep: number): number {
  if (timestep <= since) return remaining;
  // The last rollout may overshoot the end.
  return timestep >= end ? 0 : remaining * (1 - (timestep - since) / (end - since));
}

export function saveSpans(spans: ReadonlyMap<string, Span>): Serializable {
  return Object.fromEntries([...spans].map(([name, span]) => [name, { ...span }]));
}

export function readSpans(saved: SavedState): Map<string, Span> {
  const isShare = (value: number): boolean => typeof value === "number" && value >= 0 && value <= 1;
  const read = (span: SavedState): Span => ({
    origin: span.count("origin"),
    since: span.count("since"),
    remaining: span.read("remaining", "a number from 0 to 1", isShare),
    end: span.read<number>("end", "a timestep", (end) => end === Infinity || Number.isInteger(end)),
    isRepeated: span.flag("isRepeated"),
    firstValue: span.has("firstValue")
      ? span.read<number>("firstValue", "a number", Number.isFinite)
      : undefined,
  });
  return new Map(saved.keys.map((name) => [name, read(saved.part(name))]));
}
