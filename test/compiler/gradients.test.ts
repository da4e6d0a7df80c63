import { expect, test } from "vitest";
import { withGradients } from "../../compiler/gradients.js";
import { tf } from "../../compiler/tf.js";
import { ENGINES, openEngine } from "../support/engines.js";

test.each(ENGINES)("%s: gradients come with the other results, and leak nothing", async (name) => {
  const before = tf.memory().numTensors;
  const engine = await openEngine(name);
  const x = engine.slot([2]);
  const unused = engine.slot([2]);
  const sum = engine.slot([]);
  x.data.set([1, 3]);
  x.upload();
  unused.data.fill(5);
  unused.upload();
  engine
    .compile({ x, unused }, { x, unused, sum }, ({ x, unused }) => {
      const { result, gradients } = withGradients([x, unused], () => ({
        loss: x.square().sum(),
        sum: x.sum(),
      }));
      return { x: gradients[0], unused: gradients[1], sum: result.sum };
    })
    .run();
  for (const slot of [x, unused, sum]) await slot.download();
  // d(x²)/dx = 2x
  expect([...x.data, ...unused.data, ...sum.data]).toEqual([2, 6, 0, 0, 4]);
  engine.dispose();
  expect(tf.memory().numTensors).toBe(before);
});

test("the mended gradients are not left in the user's TF.js, even after an error", () => {
  const product = tf.getGradient("BatchMatMul");
  const forward = () => {
    expect(tf.getGradient("BatchMatMul")).not.toBe(product);
    throw new Error("in the forward pass");
  };
  const x = tf.scalar(1);
  expect(() => withGradients([x], forward)).toThrow("in the forward pass");
  x.dispose();
  expect(tf.getGradient("BatchMatMul")).toBe(product);
  expect(tf.getGradient("Einsum")).toBeUndefined();
});
