import { expect, test } from "vitest";
import { schedule } from "../../compiler/passes/schedule.js";
import { tf } from "../../compiler/tf.js";
import { differentiated, expectEnginesToAgree, noise } from "../support/engines.js";
import { graphOf } from "../support/graphs.js";

const recurrence = differentiated((h, weight) => {
  for (let step = 0; step < 6; step++) h = tf.matMul(h, weight).tanh();
  return h;
});

test.each([1, 5])("a weight that %d rows meet at each step gets the right gradient", (rows) =>
  expectEnginesToAgree([noise([rows, 9]), noise([9, 9])], recurrence, 2e-4),
);

test("that gradient is one product, and the weight is transposed once", () => {
  const [h, weight] = [
    [5, 9],
    [9, 9],
  ].map((shape) => ({ shape, dtype: "float32" }));
  const graph = graphOf({
    inputs: [h, weight],
    outputs: [{ ...h }, { ...h }, { ...weight }],
    compute: (tensors) => recurrence(...tensors),
  });
  const products = schedule(graph).filter(({ kind }) => kind === "matmul");
  const depths = products.map(({ reads }) => reads[0].shape[2]);
  expect(depths.toSorted((a, b) => a - b)).toEqual([...new Array(12).fill(9), 6 * 5]);
  expect(new Set(products.slice(6, 12).map(({ reads }) => reads[1].node)).size).toBe(1);
  expect(products.every(({ reads }) => reads[1].strides[2] === 1)).toBe(true);
});

test("a sum of products may have other terms, and parts that are read elsewhere", () =>
  expectEnginesToAgree([noise([6, 4]), noise([4, 8]), noise([8])], (a, b, bias) => {
    const [p, q, r, s, t] = [1, 2, 3, 4, 5].map((k) => tf.matMul(a.add(k), b.mul(k).tanh()));
    const shallower = tf.matMul(a.slice([0, 1]), b.slice([1, 0]));
    const partial = p.add(bias).add(q).add(shallower);
    const turned = [1, 2, 3].map((k) => tf.matMul(b.add(k), a, true, true).reshape([6, 8]));
    const upright = [6, 7].map((k) => tf.matMul(a.add(k), b));
    return [partial.add(r).add(s).add(s).add(t), partial, t, tf.addN([...turned, ...upright])];
  }));
