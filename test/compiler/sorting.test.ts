import { expect, test } from "vitest";
import { tf } from "../../compiler/tf.js";
import { COMPILED, ENGINES, noise, runOnEngine } from "../support/engines.js";

const sorted = (k) => (x) => {
  const { values, indices } = tf.topk(x, k);
  return [values, indices.cast("float32")];
};

test.each(ENGINES)("%s: topk is a stable sort, with ties and infinities", async (engine) => {
  for (const [rows, length, k] of [
    [19, 50, 50],
    [3, 200, 184],
    [1, 64, 3],
  ]) {
    const { shape, data } = noise([rows, length]);
    const tied = data.map((x) => (Math.abs(x) > 1.3 ? x * Infinity : Math.round(4 * x) + 0.5));
    const orders = Array.from({ length: rows }, (_, row) =>
      Array.from(tied.subarray(row * length, (row + 1) * length), (x, i) => [x, i])
        .sort(([a], [b]) => Number(b > a) - Number(b < a))
        .slice(0, k),
    ).flat();
    expect(await runOnEngine(engine, [{ shape, data: tied }], sorted(k))).toEqual([
      orders.map(([x]) => x),
      orders.map(([, i]) => i),
    ]);
  }
});

test("a NaN is not sorted out of sight, and spoils no other row", async () => {
  const input = { shape: [2, 3], data: [1, 2, NaN, 4, 6, 5] };
  const [values, indices] = await runOnEngine(COMPILED, [input], sorted(2));
  expect(values).toEqual([NaN, NaN, 6, 5]);
  expect(Math.max(...indices)).toBeLessThan(3);
});
