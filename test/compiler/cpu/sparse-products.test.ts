import fc from "fast-check";
import { expect, test } from "vitest";
import { suitsSparse } from "../../../compiler/kernels/products/sparse.js";
import { chunkWindows } from "../../../compiler/passes/chunk-windows.js";
import { schedule } from "../../../compiler/passes/schedule.js";
import { WASM } from "../../../compiler/targets/wasm/target.js";
import { withGradients } from "../../../compiler/gradients.js";
import { tf } from "../../../compiler/tf.js";
import { noise, runOnEngine } from "../../support/engines.js";
import { graphOf } from "../../support/graphs.js";

/** Whether each product that `compute` makes of inputs of these shapes skips zeros. */
function skipping(shapes, compute) {
  const slot = (shape) => ({ shape, dtype: "float32" });
  const total = (inputs) => [tf.addN([compute(...inputs)].flat().map((result) => result.max()))];
  const graph = graphOf({ inputs: shapes.map(slot), outputs: [slot([])], compute: total });
  return schedule(chunkWindows(graph, WASM))
    .filter(({ kind }) => kind === "matmul")
    .map(({ reads }) => suitsSparse(reads));
}

/** The same for a network and the gradients of its weights. */
function sparseProducts(shapes, forward) {
  return skipping(shapes, (x, ...weights) => {
    const loss = () => ({
      loss: forward(x, ...weights)
        .square()
        .sum(),
    });
    return withGradients(weights, loss).gradients;
  });
}

/** relu(a) · b twice in one program: with the ReLU inside it, and with the ReLU already applied. */
function bothWays(a, b, product = (x, y) => tf.matMul(x, y)) {
  const inputs = [a, { ...a, data: a.data.map((x) => Math.max(x, 0)) }, b];
  const compute = (x, rectified, y) => [product(x.relu(), y), product(rectified, y)];
  const shapes = inputs.map(({ shape }) => shape);
  expect(skipping(shapes, compute)).toEqual([true, false]);
  return runOnEngine("wasm", inputs, compute);
}

test.each([
  ["relu", (x) => x.relu(), true],
  ["clipByValue", (x) => x.clipByValue(0, 1), false],
  ["leakyRelu", (x) => x.leakyRelu(0.1), false],
  ["tanh", (x) => x.tanh(), false],
])("after %s, a layer's three products skip zeros or not", (_, activate, skips) => {
  const shapes = [
    [64, 4],
    [4, 128],
    [128, 128],
  ];
  const products = sparseProducts(shapes, (x, w1, w2) =>
    activate(activate(x.matMul(w1)).matMul(w2)),
  );
  // The first layer's output and gradient come first and last, and are too thin.
  expect(products).toEqual([false, skips, skips, skips, false]);
});

test("a first convolution's filter gradient skips the zeros that come back through its ReLU", () => {
  const shapes = [
    [8, 84, 84, 4],
    [8, 8, 4, 32],
  ];
  const products = sparseProducts(shapes, (x, filter) => x.conv2d(filter, 4, "valid").relu());
  // Four chunks of two images, forwards and then backwards.
  expect(products).toEqual([false, false, false, false, true, true, true, true]);
});

test("skipping zeros changes no bit, whatever the shapes and the share of zeros", () => {
  const products = fc.property(
    fc.record({
      batch: fc.constantFrom(1, 1, 2),
      m: fc.constantFrom(32, 33, 129, 257),
      k: fc.constantFrom(35, 128, 144, 145, 291),
      n: fc.constantFrom(64, 67, 128, 129, 130, 145),
      flipA: fc.boolean(),
      flipB: fc.boolean(),
      // From all zeros, through some empty rows, to none.
      shift: fc.constantFrom(-10, -2.5, 0, 10),
    }),
    ({ batch, m, k, n, flipA, flipB, shift }) => {
      fc.pre([m, k, n].filter((length) => length >= 128).length >= 2);
      const a = noise([batch, ...(flipA ? [k, m] : [m, k])], 1);
      const b = noise([batch, ...(flipB ? [n, k] : [k, n])], 2);
      const [sparse, dense] = bothWays({ ...a, data: a.data.map((x) => x + shift) }, b, (x, y) =>
        tf.matMul(x, y, flipA, flipB),
      );
      expect(sparse.findIndex((x, i) => !Object.is(x, dense[i]))).toBe(-1);
    },
  );
  fc.assert(products, { seed: 1, numRuns: 25 });
});

test.each([NaN, Infinity, -Infinity])(
  "%d in either factor spreads as in a dense product",
  (value) => {
    for (const factor of [0, 1]) {
      const factors = [noise([2, 32, 150], 1), noise([2, 150, 129], 2)];
      factors[factor].data[factors[factor].data.length - 1] = value;
      const [sparse, dense] = bothWays(...factors);
      expect(sparse).toEqual(dense);
      // A weight that is not finite makes NaN of the zeros that meet it.
      if (factor === 1) expect(sparse.filter((x) => !Number.isFinite(x))).toHaveLength(32);
    }
  },
);

test("factors may be reversed or broadcast", () => {
  const product = (x, y) => tf.matMul(x.reverse(), y.broadcastTo([150, 129]));
  const [sparse, dense] = bothWays(noise([32, 150], 1), noise([1, 129], 2), product);
  expect(sparse).toEqual(dense);
});
