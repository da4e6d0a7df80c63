import { expect, test } from "vitest";
import { acerLoss } from "../../../lib/algorithms/acer.js";
import { tf } from "../../../compiler/tf.js";

const near = (values) => values.map((value) => expect.closeTo(value, 3));

/** The loss's gradients for two copies of one step, in which action 0 ended the episode with 5. */
function gradients({ behavior, average, entCoef = 0, delta = 1 }) {
  const twice = (row) => tf.tensor([row, row]);
  const coefs = Object.entries({ correctionTerm: 2, qCoef: 0.5, entCoef, delta });
  const loss = (probabilities, qValues) =>
    acerLoss(
      {
        probabilities,
        qValues,
        behavior: twice(behavior),
        average: average && twice(average),
        actions: twice([0]),
        rewards: tf.tensor([[5, 5]]),
        discounts: tf.zeros([1, 2]),
      },
      Object.fromEntries(coefs.map(([name, value]) => [name, tf.scalar(value)])),
      (rows) => rows.mean(),
    ).loss;
  // The third action is masked. V = 0.5·1 + 0.5·3 = 2, so the advantage is 5 − 2 = 3.
  const both = tf.grads(loss)([twice([0.5, 0.5, 0]), twice([1, 3, 7])]);
  const [ascent, q] = both.map((gradient) => gradient.sum(0).neg().arraySync());
  return { ascent, q };
}

test("on its own actions, the gradient is the policy gradient, and only the taken Q moves", () => {
  const { ascent, q } = gradients({ behavior: [0.5, 0.5, 0] });
  // 3 / 0.5, and qCoef · (5 − 1)
  expect(ascent).toEqual(near([6, 0, 0]));
  expect(q).toEqual(near([2, 0, 0]));
});

test("a large weight is truncated, and the bias correction makes up for it", () => {
  // ρ = 5 is cut to 2, giving 2·3 / 0.5 = 12; the correction is (1 − 2/5)·(1 − 2) = −0.6.
  expect(gradients({ behavior: [0.1, 0.9, 0] }).ascent).toEqual(near([11.4, 0, 0]));
  // ρ = 4/7 gives 24/7; the action not taken has ρ = 4, and gets (1 − 2/4)·(3 − 2).
  expect(gradients({ behavior: [0.875, 0.125, 0] }).ascent).toEqual(near([24 / 7, 0.5, 0]));
});

test("the entropy bonus passes through the trust region", () => {
  const { ascent } = gradients({ behavior: [0.5, 0.5, 0], average: [0.5, 0.5, 0], entCoef: 1 });
  const bonus = -(Math.log(0.5) + 1);
  expect(ascent.slice(0, 2)).toEqual(near([6 + bonus, bonus]));
});

test("the trust region projects only a step that leaves the average policy too fast", () => {
  // g = [11.4, 0] and k = −[0.8, 0.2] / 0.5, so k·g < δ.
  expect(gradients({ behavior: [0.1, 0.9, 0], average: [0.8, 0.2, 0] }).ascent).toEqual(
    near([11.4, 0, 0]),
  );
  // With entCoef 100, g = [6, 0] − 100·(ln 0.5 + 1) and k = [−1.6, −0.4], so k·g = 51.77 > 1.
  const g = [6, 0].map((part) => part - 100 * (Math.log(0.5) + 1));
  const k = [-1.6, -0.4];
  const excess = (k[0] * g[0] + k[1] * g[1] - 1) / (k[0] ** 2 + k[1] ** 2);
  const { ascent } = gradients({ behavior: [0.5, 0.5, 0], average: [0.8, 0.2, 0], entCoef: 100 });
  expect(ascent.slice(0, 2)).toEqual(near(g.map((part, i) => part - excess * k[i])));
});
