import { expect, test } from "vitest";
import { Random } from "../../../core/random.js";
import { retrace } from "../../../lib/math/retrace.js";
import { tf } from "../../../compiler/tf.js";

function targets(columns, sequences = 1) {
  const tensors = Object.entries(columns).map(([name, data]) => [
    name,
    tf.tensor(data, [data.length / sequences, sequences]),
  ]);
  return [...retrace(Object.fromEntries(tensors)).dataSync()];
}

test("retrace truncates ratios at 1, and stops at the end of an episode", () => {
  const result = targets({
    rewards: [1, 2, 3, 4, 8],
    discounts: [0.5, 0.5, 0, 0.5, 0],
    qTaken: [9, 1, 5, 9, 2],
    values: [9, 2, 4, 9, 6],
    ratios: [9, 3, 0.25, 9, 0.5],
  });
  // target[4] = 8
  // target[3] = 4 + 0.5·(6 + 0.5·(8 − 2)) = 8.5
  // target[2] = 3 (done: nothing flows back)
  // target[1] = 2 + 0.5·(4 + 0.25·(3 − 5)) = 3.75
  // target[0] = 1 + 0.5·(2 + 1·(3.75 − 1)) = 3.375
  expect(result).toEqual([3.375, 3.75, 3, 8.5, 8]);
});

test.each([1, 2, 8, 9, 20])("retrace follows its recursion over %i steps of 3 envs", (steps) => {
  const random = new Random(steps);
  const column = (draw) => Array.from({ length: 3 * steps }, (_, row) => draw(row));
  const [rewards, qTaken, values] = [0, 1, 2].map(() => column(() => random.normal()));
  const ratios = column(() => random.uniform(0.7, 2));
  const discounts = column((row) => (row >= 3 * (steps - 1) || random.uniform() < 0.05 ? 0 : 0.99));
  const target = (row) => {
    if (discounts[row] === 0) return rewards[row];
    const next = row + 3;
    const correction = Math.min(1, ratios[next]) * (target(next) - qTaken[next]);
    return rewards[row] + discounts[row] * (values[next] + correction);
  };
  const result = targets({ rewards, discounts, qTaken, values, ratios }, 3);
  expect(result).toEqual(column((row) => expect.closeTo(target(row), 4)));
});
