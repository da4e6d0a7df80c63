import { expect, test } from "vitest";
import { estimateMean, studentCritical } from "../../cli/training/confidence-interval.js";

test.each([
  [0.95, 1, 12.7062],
  [0.95, 2, 4.3027],
  [0.95, 3, 3.1824],
  [0.95, 4, 2.7764],
  [0.99, 9, 3.2498],
  [0.95, 30, 2.0423],
  [0.95, 999, 1.9623],
])("Student's t for %f with %i degrees of freedom is the table's %f", (confidence, degrees, t) => {
  expect(studentCritical(confidence, degrees)).toBeCloseTo(t, 4);
});

test("the interval uses the sample's deviation and n − 1 degrees of freedom", () => {
  // std = √((4 + 0 + 4) / 2) = 2, and the margin is 4.30265 · 2 / √3 = 4.9683
  expect(estimateMean([1, 3, 5], 0.95)).toEqual({
    mean: 3,
    std: 2,
    low: expect.closeTo(3 - 4.9683, 4),
    high: expect.closeTo(3 + 4.9683, 4),
  });
});
