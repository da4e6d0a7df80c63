import { expect, test } from "vitest";
import { shouldPrune, type PrunerOptions } from "../../tuning/pruning.js";
import type { TrialRecord } from "../../tuning/study/trial-record.js";

/** A trial with these values by step. */
const trial = (values: Record<number, number>, state = "complete") =>
  ({
    state,
    reports: Object.entries(values).map(([step, value]) => ({ step: Number(step), value })),
  }) as unknown as TrialRecord;

function prunes(options: PrunerOptions, others: TrialRecord[], values: object, sign = 1) {
  const own = trial(values as never, "unfinished");
  return shouldPrune(options, own, [...others, own], sign);
}

test("median pruning compares a trial's best so far with complete trials at that step", () => {
  const others = [
    trial({ 1: 1, 2: 10 }),
    trial({ 1: 2, 2: 20 }),
    trial({ 1: 9, 2: 90 }),
    trial({ 1: -50 }, "pruned"),
  ];
  const median = { type: "median", nStartupTrials: 3 } as const;
  expect(prunes(median, others, { 1: 1.9 })).toBe(true);
  expect(prunes(median, others, { 1: 2 })).toBe(false);
  expect(prunes(median, others, { 1: 1.9 }, -1)).toBe(false);
  expect(prunes(median, others, { 1: 2.1 }, -1)).toBe(true);
  expect(prunes(median, others, { 1: 5, 2: 19 })).toBe(true);
  expect(prunes(median, others, { 1: 21, 2: 0 })).toBe(false);
  // Between their reports the others count with the one before, and ahead of any they do not count.
  expect(prunes(median, others, { 1.5: 3 })).toBe(false);
  expect(prunes(median, others, { 0: -99 })).toBe(false);
  expect(prunes({ ...median, nStartupTrials: 4 }, others, { 1: 0 })).toBe(false);
  expect(prunes({ ...median, warmupSteps: 2 }, others, { 1: 0 })).toBe(false);
});

test("halving lets a third of the trials past the steps 10, 30, 90", () => {
  const others = [
    trial({ 10: 5, 20: 6, 30: 7 }),
    ...[4, 3, 2, 1].map((x) => trial({ 10: x }, "pruned")),
  ];
  const halving = { type: "halving" } as const;
  expect(prunes(halving, [], { 10: -99 })).toBe(false);
  // Of six, two pass.
  expect(prunes(halving, others, { 10: 4.5 })).toBe(false);
  expect(prunes(halving, others, { 10: 3.5 })).toBe(true);
  expect(prunes({ ...halving, reductionFactor: 2 }, others, { 10: 3.5 })).toBe(false);
  expect(prunes(halving, others, { 10: 1.5 }, -1)).toBe(false);
  expect(prunes(halving, others, { 10: 9, 20: 0 })).toBe(false);
  // Of two, one passes.
  expect(prunes(halving, others, { 10: 9, 20: 9, 31: 6.5 })).toBe(true);
  expect(prunes(halving, others, { 10: 9, 20: 9, 31: 7.5 })).toBe(false);
  expect(prunes({ ...halving, minSteps: 20 }, others, { 10: 0 })).toBe(false);
});
