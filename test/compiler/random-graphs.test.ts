import fc from "fast-check";
import { test } from "vitest";
import { tf } from "../../compiler/tf.js";
import { differentiated, expectEnginesToAgree, noise } from "../support/engines.js";
import { randomPrograms } from "../support/random-programs.js";

test("the engines agree on random graphs, gradients included", async () => {
  const graphs = fc.asyncProperty(randomPrograms, async ({ inputs, forward }) => {
    await expectEnginesToAgree(inputs, differentiated(forward), 2e-4);
  });
  await fc.assert(graphs, {
    seed: Number(process.env.GRAPH_SEED ?? 1),
    numRuns: Number(process.env.GRAPH_RUNS ?? 150),
  });
});

test("the engines agree on products of awkward shapes, across cache blocks", async () => {
  const length = fc.constantFrom(1, 2, 3, 4, 5, 9, 31, 64, 65, 130, 257, 515);
  const products = fc.asyncProperty(
    length,
    length,
    length,
    fc.boolean(),
    fc.boolean(),
    async (m, k, n, flipA, flipB) => {
      fc.pre(m * k * n < 5e6);
      const inputs = [noise(flipA ? [k, m] : [m, k], 1), noise(flipB ? [n, k] : [k, n], 2)];
      await expectEnginesToAgree(
        inputs,
        differentiated((a, b) => tf.matMul(a, b, flipA, flipB)),
      );
    },
  );
  await fc.assert(products, { seed: 1, numRuns: 60 });
});
