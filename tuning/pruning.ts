import { bisector, median } from "d3-array";
import type { TrialRecord, TrialReport } from "./study/trial-record.js";

interface MedianPruning {
  type: "median";
  /** Trials that must be complete before any is pruned. Defaults to 5. */
  nStartupTrials?: number;
  /** No trial is pruned before this step. Defaults to 0. */
  warmupSteps?: number;
}

interface HalvingPruning {
  type: "halving";
  /** The step of the first rung. By default the first step above 0 that a trial reports. */
  minSteps?: number;
  /** Each rung lies this many times further on, and one trial in this many passes. Defaults to 3. */
  reductionFactor?: number;
}

/** How poor trials are stopped early. */
export type PrunerOptions = MedianPruning | HalvingPruning | { type: "none" };

const byStep = bisector(({ step }: TrialReport) => step);

/** Whether `trial`, one of `trials`, should stop after its latest report. `sign` is 1 to maximise. */
export function shouldPrune(
  options: PrunerOptions,
  trial: TrialRecord,
  trials: readonly TrialRecord[],
  sign: number,
): boolean {
  if (options.type === "none") return false;
  return options.type === "median"
    ? isBelowMedian(options, trial, trials, sign)
    : missesRung(options, trial, trials, sign);
}

/** Compares the trial's best score so far with those that complete trials had at this step. */
function isBelowMedian(
  { nStartupTrials = 5, warmupSteps = 0 }: MedianPruning,
  { reports }: TrialRecord,
  trials: readonly TrialRecord[],
  sign: number,
): boolean {
  const { step } = reports[reports.length - 1];
  if (step < warmupSteps) return false;
  const rivals: number[] = [];
  for (const { state, reports: theirs } of trials) {
    const latest = state === "complete" ? byStep.right(theirs, step) - 1 : -1;
    if (latest >= 0) rivals.push(sign * theirs[latest].value);
  }
  if (rivals.length < Math.max(1, nStartupTrials)) return false;
  const bar = median(rivals)!;
  return !reports.findLast(({ value }) => sign * value >= bar);
}

/**
 * Asynchronous successive halving (Li et al. 2020, arXiv:1810.05934): a trial passes a rung if it is
 * among the best of those that have reached it so far, so none waits for another.
 */
function missesRung(
  { minSteps, reductionFactor = 3 }: HalvingPruning,
  trial: TrialRecord,
  trials: readonly TrialRecord[],
  sign: number,
): boolean {
  const { step, value } = trial.reports[trial.reports.length - 1];
  const stepBefore = trial.reports.at(-2)?.step ?? 0;
  const first = minSteps ?? firstStepOf(trials);
  for (let rung = first; rung <= step; rung *= reductionFactor) {
    if (rung <= stepBefore) continue;
    let [nArrived, nBetter] = [0, 0];
    for (const { state, reports } of trials) {
      const arrival = reports.at(byStep.left(reports, rung));
      if (!arrival || state === "failed") continue;
      nArrived++;
      if (sign * arrival.value > sign * value) nBetter++;
    }
    if (nBetter >= Math.max(1, Math.floor(nArrived / reductionFactor))) return true;
  }
  return false;
}

function firstStepOf(trials: readonly TrialRecord[]): number {
  for (const { reports } of trials) {
    const first = reports.find(({ step }) => step > 0);
    if (first) return first.step;
  }
  return Infinity;
}
