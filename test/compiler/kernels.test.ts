import { describe, expect, test } from "vitest";
import { tf } from "../../compiler/tf.js";
import {
  COMPILED,
  differentiated,
  expectEnginesToAgree,
  noise,
  runOnEngine,
} from "../support/engines.js";

const list = (data, dtype) => ({ shape: [data.length], data, dtype });
const EDGES = [0, -0, 1e-40, 1e-20, -1e-6, 0.5, 1, -1, 1.5, 2.5, -3, 9, -20, 80, 89, -200, 1e30];
const SPECIAL = [...EDGES, Infinity, -Infinity, NaN];

describe("elementwise kernels", () => {
  const smooth = "exp expm1 tanh sigmoid softplus elu selu sin cos atan sinh cosh erf square neg";
  const kinked = "abs relu relu6 leakyRelu";
  test.each(`${smooth} ${kinked}`.split(" "))("%s and its gradient", async (name) => {
    await expectEnginesToAgree(
      [noise([37])],
      differentiated((x) => tf[name](x)),
    );
  });

  test.each("log log1p sqrt rsqrt reciprocal asin acos atanh tan".split(" "))(
    "%s and its gradient",
    async (name) => {
      await expectEnginesToAgree(
        [noise([37])],
        differentiated((x) => tf[name](x.sigmoid())),
      );
    },
  );

  const total = "abs relu relu6 floor ceil round sign step isNaN isInf isFinite sqrt";
  test.each(`${total} exp expm1 log log1p tanh sigmoid softplus elu`.split(" "))(
    "%s is right at the edges, and keeps NaN and infinities",
    async (name) => {
      for (const value of SPECIAL)
        await expectEnginesToAgree([list([value])], (x) => tf[name](x), 1e-6);
    },
  );

  test.each([
    ["exp", Math.exp, -86, 88],
    ["tanh", Math.tanh, -12, 12],
    ["tanh", Math.tanh, -1e-3, 1e-3],
    ["log", Math.log, 1e-3, 4],
    ["log", Math.log, 1, 1e38],
    ["log1p", Math.log1p, -1e-4, 1e-4],
    ["expm1", Math.expm1, -1, 1],
  ])("%s is within a millionth of the true value", async (name, exact, low, high) => {
    const xs = Float32Array.from(
      { length: 20_000 },
      (_, i) => low + ((high - low) * (i + 0.5)) / 20_000,
    );
    const [ys] = await runOnEngine(COMPILED, [list(xs)], (x) => tf[name](x));
    expect(Math.max(...ys.map((y, i) => Math.abs(y / exact(xs[i]) - 1)))).toBeLessThan(1e-6);
  });

  test("tanh saturates at exactly 1", async () => {
    expect(await runOnEngine(COMPILED, [list([10, -50, 1e30])], tf.tanh)).toEqual([[1, -1, 1]]);
  });

  test.each("add sub mul div maximum minimum squaredDifference atan2 mod".split(" "))(
    "%s broadcasts",
    (name) => expectEnginesToAgree([noise([5, 1, 3]), noise([7, 3])], (a, b) => tf[name](a, b)),
  );

  test.each("maximum minimum equal notEqual less lessEqual greater greaterEqual".split(" "))(
    "%s on every pair of special values",
    (name) =>
      expectEnginesToAgree(
        [list(SPECIAL), list(SPECIAL)],
        (a, b) => tf[name](a.expandDims(1), b),
        0,
      ),
  );

  test.each([-1, 0, 0.5, 1, 2, 3, 2.5])("pow %d and its gradient", async (power) => {
    await expectEnginesToAgree(
      [noise([9])],
      differentiated((x) => x.exp().pow(power)),
    );
  });

  test("casts, logic and integer division", async () => {
    await expectEnginesToAgree([noise([21]), list([7, -7, 0], "int32")], (x, n) => {
      const [a, b] = [x.greater(0), x.abs().less(1)];
      return [
        x.mul(5).toInt(),
        x.relu().toBool(),
        a.logicalAnd(b),
        a.logicalOr(b),
        a.logicalXor(b),
        a.logicalNot(),
        a.sum(),
        a.all(),
        a.any(),
        n.floorDiv(tf.scalar(2, "int32")),
        n.mod(3),
        x.clipByValue(-0.5, 1),
        tf.addN([x, x, x.neg()]),
      ];
    });
  });
});

describe("kernels on shapes", () => {
  test.each(
    Object.entries({
      tile: (x) => x.tile([2, 1, 3]),
      stack: (x) => tf.stack([x, x.tanh()], 1),
      unstack: (x) => tf.unstack(x, 1),
      split: (x) => tf.split(x, [1, -1, 2], -1),
      cumsum: (x) => [x.cumsum(2), x.cumsum(2, true), x.cumsum(2, false, true)],
      prod: (x) => x.prod(2),
      moments: (x) => Object.values(tf.moments(x, [0, 2], true)),
      logSumExp: (x) => x.logSumExp(-1),
      batchedProduct: (x) => tf.matMul(x, x, false, true),
      fusedProduct: (x) =>
        tf.fused.matMul({
          a: x.reshape([12, 5]),
          b: x.reshape([5, 12]),
          bias: x.flatten().slice(0, 12),
          activation: "relu",
        }),
    }),
  )("%s and its gradient", async (_, forward) => {
    await expectEnginesToAgree([noise([3, 4, 5])], differentiated(forward));
  });

  test.each(
    Object.entries({
      argMax: (x) => [x.argMax(0), x.argMin(1), x.round().argMax(-1)],
      oneHot: (x) => [tf.oneHot(x.argMax(2), 5), tf.oneHot(x.argMax(2), 3, 2, -1)],
      stridedSlice: (x) => tf.stridedSlice(x, [2, 0, 4], [0, 4, 0], [-1, 2, -3]),
      batchedGather: (x) => tf.gather(x, x.argMax(1), 1, 1),
      sharedMatrix: (x) => tf.matMul(x, x.reshape([5, 12])),
      cumprod: (x) => x.cumprod(1, true, true),
      sequences: (x) => [
        x.add(tf.range(5, 0)),
        x.mul(tf.linspace(0, 1, 5)),
        tf.fill([2], 3),
        tf.onesLike(x),
      ],
      empty: (x) => [x.slice([0], [0]).sum(0), tf.concat([x.slice([0], [0]), x])],
    }),
  )("%s", (_, compute) => expectEnginesToAgree([noise([3, 4, 5])], compute));

  test.each([1, 3, 4, 35])("bytes are gathered and converted, %d to a row", async (width) => {
    const data = Array.from({ length: 6 * width }, (_, i) => (i * 37) % 256);
    await expectEnginesToAgree(
      [{ shape: [6, width], data, dtype: "uint8" }, list([5, 0, 5, 2], "int32")],
      (x, rows) => [tf.gather(x, rows).div(255), x.transpose(), tf.matMul(x, x, false, true)],
    );
  });

  test("an index out of range gathers zeros, never another buffer", async () => {
    const inputs = [list([4, 5]), list([1, 0, 1], "int32")];
    // The eager run that finds the shapes would throw, so only the traced one is shifted.
    let calls = 0;
    const compute = (x, rows) =>
      tf.gather(x, calls++ === 0 ? rows : rows.add(tf.tensor1d([1, -1, 0], "int32")));
    expect(await runOnEngine(COMPILED, inputs, compute)).toEqual([[0, 0, 5]]);
  });

  test("nor, with batchDims, another batch's value", async () => {
    const inputs = [list([1, 2, 3, 4, 5, 6]), list([1, 0, 1], "int32")];
    let calls = 0;
    const compute = (x, rows) => {
      const shifted = calls++ === 0 ? rows : rows.add(tf.tensor1d([1, -1, 0], "int32"));
      return tf.gather(x.reshape([3, 2]), shifted.reshape([3, 1]), 1, 1);
    };
    expect(await runOnEngine(COMPILED, inputs, compute)).toEqual([[0, 0, 6]]);
  });
});
