import type { ParamsOf, SearchSpace } from "../search-space.js";

export type Direction = "maximize" | "minimize";

/** A score that a trial reported along the way. */
export interface TrialReport {
  readonly step: number;
  readonly value: number;
}

/** What a study knows of one trial. */
export interface TrialRecord<Space extends SearchSpace = SearchSpace> {
  /** Its place in the study, from 0. */
  readonly number: number;
  readonly params: ParamsOf<Space>;
  readonly seed: number;
  /** An "unfinished" trial is running, or will start again when the study is resumed. */
  readonly state: "unfinished" | "complete" | "pruned" | "failed";
  /** What the objective returned or, for a pruned trial, its last report. */
  readonly value?: number;
  /** In the order of their steps. */
  readonly reports: readonly TrialReport[];
  /** Why it failed. */
  readonly error?: string;
  /** How long its last attempt ran. */
  readonly seconds?: number;
}

/** 1 if higher values are better, and otherwise −1. */
export function signOf(direction: Direction): number {
  return direction === "maximize" ? 1 : -1;
}

/** Best first: complete trials by value, pruned ones by how far they came and value, then the rest. */
export function rankTrials(trials: readonly TrialRecord[], direction: Direction): TrialRecord[] {
  const sign = signOf(direction);
  const inState = (wanted: string): TrialRecord[] => trials.filter(({ state }) => state === wanted);
  const byValue = (a: TrialRecord, b: TrialRecord): number => sign * (b.value! - a.value!);
  const reach = ({ reports }: TrialRecord): number => reports[reports.length - 1].step;
  const pruned = inState("pruned").filter(({ value }) => value !== undefined);
  return inState("complete")
    .sort(byValue)
    .concat(
      pruned.sort((a, b) => reach(b) - reach(a) || byValue(a, b)),
      trials.filter(({ value }) => value === undefined),
    );
}
