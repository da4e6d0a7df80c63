import { expect, test } from "vitest";
import { Random } from "steady-rl";
import { orthogonal } from "../../policies/initializers.js";

function draw(rows, columns, gain, seed = 0) {
  const out = new Float32Array(rows * columns);
  orthogonal(gain)(out, [rows, columns], new Random(seed));
  return out;
}

test.each([
  [1, 1],
  [1, 5],
  [7, 1],
  [4, 64],
  [64, 64],
  [101, 33],
])("a %i × %i matrix has orthogonal vectors of the gain's length", (rows, columns) => {
  const matrix = draw(rows, columns, 2);
  const [count, length] = rows < columns ? [rows, columns] : [columns, rows];
  const at = (vector, i) => matrix[rows < columns ? vector * columns + i : i * columns + vector];
  for (let a = 0; a < count; a++) {
    for (let b = 0; b <= a; b++) {
      let dot = 0;
      for (let i = 0; i < length; i++) dot += at(a, i) * at(b, i);
      expect(dot).toBeCloseTo(a === b ? 4 : 0, 4);
    }
  }
});

test("the entries have the moments of a uniformly drawn orthogonal matrix", () => {
  const n = 256;
  const entries = draw(n, n, Math.sqrt(n));
  const moment = (power) => entries.reduce((sum, x) => sum + x ** power, 0) / entries.length;
  // An entry of a random unit vector, scaled to variance 1, has the fourth moment 3n / (n + 2).
  expect(moment(1)).toBeCloseTo(0, 1);
  expect(Math.abs(moment(4) - (3 * n) / (n + 2))).toBeLessThan(0.1);
  // Nothing is left of the identity that the walk starts from.
  const diagonal = Array.from({ length: n }, (_, i) => entries[i * (n + 1)] ** 2);
  expect(diagonal.reduce((a, b) => a + b) / n).toBeLessThan(1.4);
});
