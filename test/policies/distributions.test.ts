import { describe, expect, test } from "vitest";
import { Random } from "steady-rl";
import { Bernoulli } from "../../policies/distributions/bernoulli.js";
import { categorical } from "../../policies/distributions/categorical.js";
import { differentiated, noise, runOnEngine } from "../support/engines.js";
import { ENGINES, expectNear } from "../support/reference.js";

const rowsOf = (row, rows = 1) => ({
  shape: [rows, row.length],
  data: Array.from({ length: rows }, () => row).flat(),
});

function uniform(rows, columns) {
  const data = new Float32Array(rows * columns);
  new Random(0).fillUniform(data);
  return { shape: [rows, columns], data };
}

/** The extremes of `Random.fillUniform`. */
const [SMALLEST, LARGEST] = [2 ** -24, 1 - 2 ** -24];

describe.each(ENGINES)("on %s", (engine) => {
  test("categorical samples follow their probabilities, independently for each choice", async () => {
    const rows = 20_000;
    const logits = rowsOf([0.2, 0.8, 0.5, 0.5, 0.1, 0.3, 0.6].map(Math.log), rows);
    const [samples] = await runOnEngine(engine, [logits, uniform(rows, 7)], (logits, noise) =>
      categorical(logits, [2, 2, 3]).sample(noise),
    );
    const share = (...action) =>
      samples.filter((_, i) => i % 3 === 0 && action.every((x, j) => samples[i + j] === x)).length /
      rows;
    // Four standard deviations of a share near 0.25 are 0.012.
    expectNear([share(1, 0, 2), share(0, 1, 1), share(1, 1, 0)], [0.24, 0.03, 0.04], {
      absolute: 0.012,
    });
  });

  test("Bernoulli samples follow their probabilities", async () => {
    const rows = 20_000;
    const logits = rowsOf([Math.log(0.9 / 0.1), Math.log(0.3 / 0.7)], rows);
    const [means] = await runOnEngine(engine, [logits, uniform(rows, 2)], (logits, noise) =>
      new Bernoulli(logits).sample(noise).mean(0),
    );
    expectNear(means, [0.9, 0.3], { absolute: 0.013 });
  });

  test("a masked action has no probability, no entropy and no gradient", async () => {
    const inputs = [
      rowsOf([0, 0, 0], 3),
      { ...rowsOf([1, 0, 1], 3), dtype: "int32" },
      { shape: [3, 1], data: [0, 1, 2], dtype: "int32" },
    ];
    const [probabilities, entropy, gradient] = await runOnEngine(
      engine,
      inputs,
      differentiated((logits, mask, actions) => {
        const distribution = categorical(logits, [3], mask);
        return [distribution.logProb(actions).exp(), distribution.entropy()];
      }),
    );
    expectNear(probabilities, [0.5, 0, 0.5]);
    expectNear(entropy, [Math.LN2, Math.LN2, Math.LN2]);
    expect(gradient.every(Number.isFinite)).toBe(true);
    expect(gradient[0]).not.toBe(0);
    expectNear([gradient[1], gradient[4], gradient[7]], [0, 0, 0], { absolute: 0 });
  });

  test("with 1,000 masked actions the probabilities still sum to 1", async () => {
    const n = 1000;
    const mask = rowsOf(
      Array.from({ length: n }, (_, i) => (i % 3 ? 1 : 0)),
      n,
    );
    const actions = { shape: [n, 1], data: Array.from({ length: n }, (_, i) => i) };
    const logits = rowsOf([...noise([n]).data], n);
    const [total] = await runOnEngine(engine, [logits, mask, actions], (logits, mask, actions) =>
      categorical(logits, [n], mask).logProb(actions).exp().sum(),
    );
    expectNear(total, [1], { absolute: 1e-4 });
  });

  test.each([
    [0, 0, 1e9],
    [-1e9, -1e9, 0],
  ])(
    "logits [%d, %d, %d] never yield the masked last action, whatever the noise",
    async (...logits) => {
      const inputs = [rowsOf(logits), rowsOf([1, 1, 0]), rowsOf([SMALLEST, 2 * SMALLEST, LARGEST])];
      const [sample, mode] = await runOnEngine(engine, inputs, (logits, mask, noise) => {
        const distribution = categorical(logits, [3], mask);
        return [distribution.sample(noise), distribution.mode()];
      });
      expect([sample, mode]).toEqual([[1], [0]]);
    },
  );

  test.each([
    [
      "MultiDiscrete [2, 3]",
      5,
      [0, 1, 1, 0, 0],
      (logits, mask) => categorical(logits, [2, 3], mask),
    ],
    ["MultiBinary 2", 2, [0, 1, 1, 0], (logits, mask) => new Bernoulli(logits, mask)],
  ])("%s with one option left for each choice is certain", async (_name, width, mask, create) => {
    const rows = 50;
    const inputs = [noise([rows, width]), rowsOf(mask, rows), uniform(rows, width)];
    const [samples, logProb, entropy, gradient] = await runOnEngine(
      engine,
      inputs,
      (logits, mask, noise) => {
        const sample = create(logits, mask).sample(noise);
        const scores = differentiated((x) => [
          create(x, mask).logProb(sample),
          create(x, mask).entropy(),
        ]);
        return [sample, ...scores(logits)];
      },
    );
    expect(samples).toEqual(rowsOf([1, 0], rows).data);
    for (const values of [logProb, entropy, gradient])
      expectNear(
        values,
        values.map(() => 0),
      );
  });
});
