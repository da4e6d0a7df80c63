import fc from "fast-check";
import { expect, test } from "vitest";
import { tf } from "../../compiler/tf.js";
import { differentiated, expectEnginesToAgree, noise, runOnEngine } from "../support/engines.js";

const upTo = (max, min = 1) => fc.integer({ min, max });
const layer = fc.record({
  images: fc.tuple(upTo(3), upTo(11, 4), upTo(9, 4), fc.constantFrom(1, 3, 4, 9)),
  window: fc.tuple(upTo(4), upTo(3)),
  strides: fc.tuple(upTo(3), upTo(2)),
  pad: fc.constantFrom("valid", "same"),
  filters: fc.constantFrom(1, 2, 5, 8),
});

test.each(
  Object.entries({
    conv2d: (x, filter, { strides, pad }) => tf.conv2d(x, filter, strides, pad),
    fusedConv2d: (x, filter, { strides, pad, filters }) =>
      tf.fused.conv2d({
        x,
        filter,
        strides,
        pad,
        bias: filter.flatten().slice(0, filters),
        activation: "relu",
      }),
    depthwiseConv2d: (x, filter, { strides, pad }) => tf.depthwiseConv2d(x, filter, strides, pad),
    maxPool: (x, _, { window, strides, pad }) => tf.maxPool(x.relu(), window, strides, pad),
    avgPool: (x, _, { window, strides, pad }) => tf.avgPool(x, window, strides, pad),
    batchNorm: (x) =>
      tf.batchNorm(
        x,
        x.mean([0, 1, 2]),
        x.square().mean([0, 1, 2]),
        x.max([0, 1, 2]),
        x.min([0, 1, 2]),
      ),
  }),
)("%s agrees between the engines, gradients included", async (_, forward) => {
  const agrees = fc.asyncProperty(layer, async (given) => {
    const inputs = [
      noise(given.images),
      noise([...given.window, given.images[3], given.filters], 1),
    ];
    await expectEnginesToAgree(
      inputs,
      differentiated((x, filter) => forward(x, filter, given)),
      1e-4,
    );
  });
  await fc.assert(agrees, { seed: 1, numRuns: 15 });
});

test("a dilated convolution of bytes", async () => {
  const data = Array.from({ length: 2 * 9 * 8 * 3 }, (_, i) => (i * 37) % 256);
  const inputs = [{ shape: [2, 9, 8, 3], data, dtype: "uint8" }, noise([3, 2, 3, 4])];
  await expectEnginesToAgree(inputs, (x, filter) => tf.conv2d(x, filter, 1, "same", "NHWC", 2));
});

test("channels-first images are refused with what to do", () => {
  const compute = (x, filter) => tf.conv2d(x, filter, 1, "valid", "NCHW");
  expect(() => runOnEngine("wasm", [noise([1, 2, 4, 4]), noise([2, 2, 2, 1])], compute)).toThrow(
    /Transpose/,
  );
});

// After a ReLU, the filter's gradient is worked out transposed.
test.each(["clone", "relu"])(
  "a convolution and %s in uneven chunks, gradients included",
  async (name) => {
    await expectEnginesToAgree(
      [noise([7, 30, 30, 4]), noise([5, 5, 4, 5], 1)],
      differentiated((x, filter) => tf[name](tf.conv2d(x, filter, 1, "same"))),
      1e-4,
    );
  },
);
