import { describe, expect, test } from "vitest";
import { batchNormalize } from "../../../policies/custom/batch-norm.js";
import { drawNormal, drawUniform, dropOut } from "../../../policies/custom/noise.js";
import { tf } from "../../../compiler/tf.js";
import { inTraining } from "../../../policies/training-mode.js";
import { COMPILED, ENGINES, runOnEngine } from "../../support/engines.js";
import { expectNear } from "../../support/reference.js";

const list = (...data) => ({ shape: [data.length], data });
const mean = (values) => values.reduce((sum, x) => sum + x) / values.length;
const COUNT = 20_000;
/** Four standard errors of a mean of unit variance. */
const CHANCE = 4 / Math.sqrt(COUNT);
const draw = (engine, key, sample) =>
  runOnEngine(engine, [key], (key) => inTraining({ key }, () => sample(key)).result);

describe.each([list(0, 0, 0, 0), list(4092, 17, 3000, 4072)])("noise from the key $data", (key) => {
  test("is uniform, and unrelated between neighbours and between draws", async () => {
    const draws = await draw(COMPILED, key, (key) =>
      [0, 1, 2].map(() => drawUniform(key, [4, COUNT / 4])),
    );
    const [a, b, c] = draws.map((values) => values.map((u) => (u - 0.5) * Math.sqrt(12)));
    const shifted = [1, 2, 64, 4093, COUNT / 4].map((by) => [...a.slice(by), ...a.slice(0, by)]);
    for (const other of [b, c, ...shifted])
      expect(Math.abs(mean(a.map((x, i) => x * other[i])))).toBeLessThan(CHANCE);
    const sorted = draws[0].toSorted((x, y) => x - y);
    expect(Math.max(...sorted.map((u, i) => Math.abs(u - i / COUNT)))).toBeLessThan(CHANCE / 2);
    expect(sorted[0] > 0 && sorted[COUNT - 1] < 1).toBe(true);
  });

  test("gives normal values and dropout their moments", async () => {
    const [normal, dropped] = await draw(COMPILED, key, (key) => [
      drawNormal(key, [COUNT]),
      dropOut(key, tf.ones([COUNT / 8, 8]), 0.2),
    ]);
    expect(Math.abs(mean(normal))).toBeLessThan(CHANCE);
    expect(Math.abs(mean(normal.map((x) => x * x)) - 1)).toBeLessThan(CHANCE * Math.SQRT2);
    expect(new Set(dropped)).toEqual(new Set([0, 1.25]));
    expect(Math.abs(mean(dropped) - 1)).toBeLessThan(CHANCE / 2);
  });
});

describe.each(ENGINES)("batch norm on %s", (engine) => {
  const inputs = [{ shape: [2, 1], data: [1, 5] }, list(1), list(16)];
  const normalize = (x, runningMean, runningVariance) =>
    batchNormalize(x, { runningMean, runningVariance, axis: -1, decay: 0.75, epsilon: 0 });

  test("in training it uses the batch, and moves its averages", async () => {
    const results = await runOnEngine(engine, inputs, (x, mean, variance) => {
      const { result, updated } = inTraining({ mean, variance }, () =>
        normalize(x, mean, variance),
      );
      return [result, updated.mean, updated.variance];
    });
    // The batch has mean 3 and variance 4, or 8 without bias: 0.75·1 + 0.25·3 and 0.75·16 + 0.25·8.
    expectNear(results.flat(), [-1, 1, 1.5, 14]);
  });

  test("otherwise it uses the averages", async () => {
    expectNear((await runOnEngine(engine, inputs, normalize))[0], [0, 1]);
  });
});
