import { expect, test } from "vitest";
import { Box } from "steady-rl";
import { Normalizer } from "../../core/transforms/normalizer.js";
import { RunningSpread } from "../../core/transforms/running-spread.js";

function spreadOf(values: number[]): number {
  const rms = new RunningSpread(1);
  for (const value of values) rms.update(Float64Array.of(value));
  return rms.spread(0);
}

const rarely = (value: number, rows: number) => [...new Array(rows - 1).fill(0), value];

test("the spread of a constant is 0, and of a flag its step, however seldom it is set", () => {
  expect(spreadOf(new Array(49).fill(0.1))).toBe(0);
  expect(spreadOf([0, 1])).toBe(1);
  expect(spreadOf(rarely(1, 10_000))).toBeCloseTo(1, 9);
  expect(spreadOf(rarely(1, 100).map((x) => 300 - 5 * x))).toBeCloseTo(5, 9);
});

test("the spread of a bell curve is a third of its range", () => {
  // Eight coins: the variance is 2. Both its root and 2 · 8 / (4 · 4) = 1 are less than 8 / 3.
  const heads = Array.from({ length: 256 }, (_, i) => i.toString(2).replaceAll("0", "").length);
  expect(spreadOf(heads)).toBeCloseTo(8 / 3, 12);
});

test("outliers raise it to no more than five standard deviations", () => {
  // The variance is 2 · 100² / 20,000 = 1.
  expect(spreadOf([...rarely(100, 10_000), ...rarely(-100, 10_000)])).toBeCloseTo(5, 9);
});

test("rare rewards keep their ratio, where a VecNormalize clips them to one value", () => {
  const scaled = (epsilon: number | null) => {
    const normalizer = new Normalizer(new Box({ low: 0, high: 1, shape: [1] }), { epsilon });
    normalizer.retRms.update(Float64Array.from(rarely(2, 10_000)));
    return [1, 2].map((reward) => normalizer.normalizeReward(reward));
  };
  expect(scaled(1e-8)).toEqual([10, 10]);
  expect(scaled(null)).toEqual([2.5, 5]);
});
