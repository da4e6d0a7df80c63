import { describe, expect, test } from "vitest";
import { tf } from "../../compiler/tf.js";
import {
  COMPILED,
  ENGINES,
  differentiated,
  expectEnginesToAgree,
  noise,
  openEngine,
  runOnEngine,
} from "../support/engines.js";
import { expectNear } from "../support/reference.js";

/** For a linear `f`, the gradient times the input is the weighted result: ⟨x, fᵀw⟩ = ⟨f(x), w⟩. */
async function expectAdjoint(inputs, f) {
  const [result, ...gradients] = await runOnEngine(COMPILED, inputs, differentiated(f));
  const shape = tf.tidy(() => f(...inputs.map(({ shape }) => tf.zeros(shape))).shape);
  const dot = (a, b) => a.reduce((sum, x, i) => sum + x * b[i], 0);
  const weighted = dot(result, noise(shape, 99).data);
  gradients.forEach((gradient, i) =>
    expect(dot(gradient, inputs[i].data)).toBeCloseTo(weighted, 3),
  );
}

describe("einsum", () => {
  test.each([
    ["bqd,bkd->bqk", [2, 3, 4], [2, 5, 4]],
    ["bhqk,bkhd->bqhd", [2, 3, 4, 5], [2, 5, 3, 6]],
    ["bti,io->bto", [2, 3, 4], [4, 5]],
    ["bi,bi->b", [3, 4], [3, 4]],
    ["i,i->", [4], [4]],
    ["ijk->ki", [2, 3, 4]],
    ["ij->", [2, 3]],
  ])("%s and its gradients", async (equation, ...shapes) => {
    const inputs = shapes.map((shape, i) => noise(shape, i));
    const f = (...operands) => tf.einsum(equation, ...operands);
    await expectEnginesToAgree(inputs, differentiated(f));
    await expectAdjoint(inputs, f);
  });
});

// TF.js's cpu kernel fails on this equation, so it cannot be the judge.
test("einsum sums a letter that only one operand has", async () => {
  const engine = await openEngine(COMPILED);
  const [a, b] = [engine.slot([2, 2]), engine.slot([2, 1])];
  a.data.set([1, 2, 3, 4]);
  b.data.set([10, 100]);
  for (const slot of [a, b]) slot.upload();
  const sum = engine.slot([1]);
  engine.compile([a, b], [sum], (operands) => [tf.einsum("ik,kl->l", ...operands)]).run();
  await sum.download();
  expect(sum.data[0]).toBe((1 + 3) * 10 + (2 + 4) * 100);
  engine.dispose();
});

describe.each(["resizeBilinear", "resizeNearestNeighbor"])("%s", (name) => {
  test.each([
    [[7, 9], false, false],
    [[2, 3], false, false],
    [[7, 1], true, false],
    [[8, 3], false, true],
  ])("to %j, corners aligned: %s, half pixels: %s", async (size, ...flags) => {
    const inputs = [noise([2, 4, 5, 3])];
    const f = (x) => tf.image[name](x, size, ...flags);
    await expectEnginesToAgree(inputs, differentiated(f));
    await expectAdjoint(inputs, f);
  });
});

test.each(["reflect", "symmetric"])("mirrorPad, %s", async (mode) => {
  await expectEnginesToAgree([noise([2, 4, 5])], (x) =>
    tf.mirrorPad(
      x,
      [
        [0, 0],
        [2, 1],
        [0, 3],
      ],
      mode,
    ),
  );
});

test("asinh and its gradient", async () => {
  await expectEnginesToAgree(
    [noise([37])],
    differentiated((x) => tf.asinh(x.mul(20))),
  );
});

test.each(ENGINES)(
  "on %s, a weight shared by a batch of matrices gets their summed gradient",
  async (engine) => {
    const inputs = [noise([3, 2, 4]), noise([4, 5])];
    const flat = differentiated((x, w) => x.reshape([6, 4]).matMul(w).reshape([3, 2, 5]));
    const expected = await runOnEngine(engine, inputs, flat);
    const actual = await runOnEngine(
      engine,
      inputs,
      differentiated((x, w) => x.matMul(w)),
    );
    expectNear(actual.flat(), expected.flat());
  },
);

test.each([
  ["stridedSlice", (x) => tf.stridedSlice(x, [0, 3, 0], [2, 0, 5], [1, -2, 2])],
  [
    "mirrorPad",
    (x) =>
      tf.mirrorPad(
        x,
        [
          [0, 0],
          [2, 1],
          [0, 3],
          [0, 0],
        ],
        "reflect",
      ),
  ],
  ["a padded avgPool", (x) => tf.avgPool(x, [3, 2], 2, "same")],
])("%s has its true gradient", async (_, f) => {
  await expectEnginesToAgree([noise([2, 4, 5, 3])], differentiated(f));
  await expectAdjoint([noise([2, 4, 5, 3])], f);
});

test.each([
  [
    "a condition on a parameter",
    (x) => tf.where(x.less(0).logicalOr(x.equal(0)).logicalNot(), x, x.mul(0.2)),
    (x) => tf.leakyRelu(x, 0.2),
  ],
  [
    "the kernel of TF.js's layer norm",
    (x) => {
      const { mean, variance } = tf.moments(x, 1, true);
      return tf.batchNorm(
        x,
        mean.tile([1, 5]),
        variance.tile([1, 5]),
        tf.zerosLike(x),
        tf.onesLike(x),
        1e-3,
      );
    },
    (x) => x.sub(x.mean(1, true)).mul(tf.moments(x, 1, true).variance.add(1e-3).rsqrt()),
  ],
])("%s has the gradient of its plain form", async (_, f, plain) => {
  const run = async (form) =>
    (await runOnEngine(COMPILED, [noise([3, 5])], differentiated(form))).flat();
  expectNear(await run(f), await run(plain));
});
