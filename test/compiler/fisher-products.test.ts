import { describe, expect, test } from "vitest";
import { Box, Discrete, MultiBinary, MultiDiscrete } from "steady-rl";
import { hessianVectorProduct, withGradients } from "../../compiler/gradients.js";
import { tf } from "../../compiler/tf.js";
import { actorCritic } from "../../policies/actor-critic.js";
import { stopGradient } from "../../policies/ops.js";
import { ENGINES, noise, runOnEngine } from "../support/engines.js";

const vector = new Box({ low: -1, high: 1, shape: [3] });
const image = new Box({ low: 0, high: 1, shape: [36, 36, 1] });

/** KL(old ‖ new) for each row, and the Fisher information in terms of what `describe` gives. */
const CATEGORICAL = {
  kl: (old, { probabilities: p }) => old.probabilities.mul(old.probabilities.div(p).log()).sum(1),
  information: ({ probabilities }) => ({ probabilities: tf.div(1, probabilities) }),
};
const BERNOULLI = {
  kl: (old, now) =>
    CATEGORICAL.kl(
      ...[old, now].map(({ probabilities: p }) => ({
        probabilities: tf.concat([p, tf.sub(1, p)], 1),
      })),
    ),
  information: ({ probabilities: p }) => ({ probabilities: tf.div(1, p.mul(tf.sub(1, p))) }),
};
const GAUSSIAN = {
  kl(old, { mean, std }) {
    const spread = old.std.square().add(old.mean.sub(mean).square());
    return std
      .div(old.std)
      .log()
      .add(spread.div(std.square().mul(2)))
      .sub(0.5)
      .sum(1);
  },
  information: ({ std }) => ({ mean: tf.div(1, std.square()), std: tf.div(2, std.square()) }),
};

const CASES = {
  "tanh, categorical": ["MlpPolicy", vector, new Discrete(3), "tanh", CATEGORICAL],
  "ReLU, Gaussian": ["MlpPolicy", vector, vector, "relu", GAUSSIAN],
  "layer norm, several choices": [
    "MlpLnPolicy",
    vector,
    new MultiDiscrete([2, 3]),
    "tanh",
    CATEGORICAL,
  ],
  "ELU, switches": ["MlpPolicy", vector, new MultiBinary(2), "elu", BERNOULLI],
  convolutions: ["CnnPolicy", image, new Discrete(2), "relu", CATEGORICAL],
};

const flat = (tensors) => tf.concat(tensors.map((tensor) => tensor.flatten()));

/** The mean KL's Hessian times `vectors`, and Σ information · ∇q (∇q · v), which takes only gradients. */
function products(describe, values, vectors, { kl, information }) {
  const old = describe();
  const product = hessianVectorProduct(values, vectors, () => kl(old, describe()).mean());
  const terms = Object.entries(information(old)).flatMap(([name, weights]) =>
    tf.unstack(weights.flatten()).map((weight, i) => {
      const element = () => ({ loss: describe()[name].flatten().slice(i, 1).sum() });
      const slope = flat(withGradients(values, element).gradients);
      return slope.mul(slope.dot(flat(vectors)).mul(weight));
    }),
  );
  return [flat(product), tf.addN(terms).div(Object.values(old)[0].shape[0])];
}

describe.each(ENGINES)("%s", (engine) => {
  test.each(Object.keys(CASES))("the Fisher-vector product of a policy: %s", async (label) => {
    const [name, observationSpace, actionSpace, activation, family] = CASES[label];
    const options = {
      activation,
      netArch: [4, 5],
      featuresDim: 4,
      shareFeaturesExtractor: true,
      sharedLstm: false,
    };
    const policy = actorCritic(
      { policyName: name, observationSpace, actionSpace },
      { policyKwargs: options },
    );
    const { parameters } = policy;
    const inputs = [0, 1].flatMap((seed) =>
      parameters.map(({ shape }, i) => {
        const scale = Math.sqrt(shape.at(-1) / tf.util.sizeFromShape(shape));
        return { shape, data: noise(shape, 2 * i + seed).data.map((x) => x * scale) };
      }),
    );
    const [product, expected] = await runOnEngine(
      engine,
      [noise([observationSpace === image ? 1 : 3, observationSpace.size]), ...inputs],
      (observations, ...rest) => {
        const [values, vectors] = [rest.slice(0, parameters.length), rest.slice(parameters.length)];
        const weights = Object.fromEntries(parameters.map(({ name }, i) => [name, values[i]]));
        const describe = () =>
          policy.choices(weights, { observations: [observations] }).distribution.describe();
        return products(describe, values, vectors, family);
      },
    );
    const largest = (list) => list.reduce((most, x) => Math.max(most, Math.abs(x)), 0);
    expect(largest(expected)).toBeGreaterThan(0.01);
    expect(largest(product.map((x, i) => x - expected[i]))).toBeLessThan(1e-4 * largest(expected));
  });

  test("a vector that is also the input is a constant, as is what stopGradient gives", async () => {
    const x = { shape: [2], data: [0, 2] };
    const cubes = (x) => x.square().mul(x).sum();
    const results = await runOnEngine(engine, [x], (x) =>
      [
        () => cubes(x),
        () => x.square().mul(stopGradient(x)).sum(),
        () => x.sqrt().sum(),
        () => x.sum(),
      ].flatMap((f) => hessianVectorProduct([x], [x], f)),
    );
    // 6x · x;  2x · x;  −x^(−3/2) / 4 · x, with no NaN at zero;  0.
    const rounded = results.flat().map((y) => Math.round(y * 1000) / 1000 + 0);
    expect(rounded).toEqual([0, 24, 0, 8, 0, -0.177, 0, 0]);
  });
});

test("a custom gradient, and vectors of other shapes, are refused", () => {
  const square = tf.customGrad((x) => ({ value: x.square(), gradFunc: (dy) => dy.mul(2) }));
  tf.tidy(() => {
    const x = tf.tensor1d([1, 2]);
    expect(() => hessianVectorProduct([x], [x], () => square(x).sum())).toThrow(/tf.customGrad/);
    expect(() => hessianVectorProduct([x], [tf.scalar(1)], () => x.sum())).toThrow(/shapes/);
    expect(() => withGradients([x], () => ({ loss: square(x).sum() }))).not.toThrow();
  });
});
