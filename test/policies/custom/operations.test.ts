// A network that can be constructed must also train, save, load and export.
import { describe, expect, test } from "vitest";
import { A2C, EngineError, OptionError, exportBytes, loadModel, stopGradient, tf } from "steady-rl";
import { ENGINES } from "../../support/engines.js";
import { expectNear } from "../../support/reference.js";

const POLE = [0.1, -0.2, 0.05, 0.3];

function layered(layer) {
  const model = tf.sequential({ layers: [layer([4, 4])] });
  return (h, net) => net.model("inner", model, h);
}

const depthwise = layered(() =>
  tf.layers.depthwiseConv2d({ inputShape: [4, 4, 1], kernelSize: 2 }),
);

/** Functions of trained features, `[batch, 4, 4]`. */
const OPERATIONS = {
  ...Object.fromEntries(
    ["maximum", "minimum", "squaredDifference"].map((name) => [
      `${name} with a broadcast parameter`,
      (h, net) => tf[name](h, net.parameter("level", [4], 0.01)),
    ]),
  ),
  cumsum: (h) =>
    tf.concat([h.cumsum(1), h.reshape([-1, 2, 8]).cumsum(1).reshape(h.shape), h.cumsum(-1)], 1),
  cumprod: (h) => h.cumprod(-1),
  "any and all": (h) => h.mul(h.greater(0).any(1, true)).add(h.less(0).all(2, true)),
  masking: layered((inputShape) => tf.layers.masking({ inputShape })),
  "gather by argMax": (h, net) =>
    tf.gather(net.parameter("table", [4, 4], 0.5), h.argMax(1)).mul(h),
  prod: (h) => h.prod(-1),
  "tile of rank 5": (h) => h.reshape([-1, 2, 2, 2, 2]).tile([1, 2, 1, 1, 2]),
  "a dilated convolution": layered((inputShape) =>
    tf.layers.conv1d({ inputShape, filters: 2, kernelSize: 2, dilationRate: 2 }),
  ),
  "a depthwise layer": (h, net) => depthwise(h.reshape([-1, 4, 4, 1]), net),
  "one-hot integers beside floats": (h) => tf.concat([tf.oneHot(h.argMax(2), 4), h], 2),
};

const withExtractor = (extractor, options) =>
  new A2C("MlpPolicy", "CartPole-v1", {
    seed: 0,
    nSteps: 2,
    ...options,
    policyKwargs: { netArch: [], extractor },
  });

describe.each(ENGINES)("on %s", (engine) => {
  test.each(Object.entries(OPERATIONS))("%s trains, loads and exports", async (_, operation) => {
    const extractor = (x, net) => operation(net.dense("hidden", x, 16).reshape([-1, 4, 4]), net);
    const model = withExtractor(extractor, { engine });
    const hidden = () => model.getParameters()["features_extractor.hidden.weight"].data;
    const before = hidden();
    await model.learn(2);
    expect(hidden()).not.toEqual(before);
    const loaded = await loadModel(await model.serialize(), { engine: "wasm" });
    expectNear(loaded.inspect(POLE).probabilities, model.inspect(POLE).probabilities);
    expect((await exportBytes(loaded, { format: "onnx" })).length).toBeGreaterThan(0);
    for (const each of [model, loaded]) each.dispose();
  });
});

describe("a network with no gradient", () => {
  const picked = (x, net) =>
    tf
      .gatherND(net.dense("hidden", x, 4).transpose(), tf.tensor2d([[0], [2]], [2, 1], "int32"))
      .transpose();

  test("is refused when the model is made", () => {
    expect(() => withExtractor(picked, { engine: "tfjs" })).toThrow(
      /GatherNd has no gradient.*stopGradient/,
    );
  });

  test("trains around that part, if it is stopped or frozen", async () => {
    const stopped = withExtractor((x, net) => stopGradient(picked(x, net)), { engine: "tfjs" });
    const frozen = withExtractor(picked, {
      engine: "tfjs",
      frozenParameters: ["features_extractor"],
    });
    for (const model of [stopped, frozen]) expect((await model.learn(2)).numTimesteps).toBe(2);
    frozen.setOptions({ frozenParameters: [] });
    await expect(frozen.learn(2)).rejects.toThrow(EngineError);
  });

  test("is refused too if its own gradient cannot be compiled, or has the wrong shape", () => {
    const withGradient = (gradFunc) => (x, net) =>
      tf.customGrad((h) => ({ value: h.clone(), gradFunc }))(net.dense("hidden", x, 4));
    expect(() => withExtractor(withGradient((dy) => tf.acosh(dy)))).toThrow(
      /Acosh cannot be compiled/,
    );
    expect(() => withExtractor(withGradient((dy) => dy.sum(1)))).toThrow(OptionError);
  });
});

test("a transposed convolution to a shape that it cannot give is refused", () => {
  const extractor = (x) =>
    tf.conv2dTranspose(
      x.reshape([-1, 2, 2, 1]),
      tf.ones([2, 2, 1, 1]),
      [x.shape[0], 2, 2, 1],
      2,
      "same",
    );
  expect(() => withExtractor(extractor)).toThrow(/transposed convolution/);
});

test("a network that could not be loaded is refused before it is trained", () => {
  const extractor = (x) => x.reshape([-1, 1, 1, 1, 1, 1, 1, 2, 2]).tanh();
  expect(() => withExtractor(extractor)).toThrow(/more than 8 axes/);
});

describe.each([
  ["a regularizer", { kernelRegularizer: "l1l2" }],
  ["a constraint", { kernelConstraint: "nonNeg" }],
])("a layer with %s, which would not be applied", (_, rule) => {
  const layers = (options) =>
    tf.sequential({ layers: [tf.layers.dense({ inputShape: [4], units: 2, ...options })] });

  test("is refused, unless it is frozen", () => {
    expect(() => withExtractor(layers(rule))).toThrow(/regularizer or a constraint.*weightDecay/);
    expect(() => withExtractor(layers({ ...rule, trainable: false }))).not.toThrow();
  });

  test("can still be given to a saved model", async () => {
    const bytes = await withExtractor(layers({})).serialize();
    const policyKwargs = { extractor: layers(rule) };
    const model = await A2C.load(bytes, { env: "CartPole-v1", policyKwargs });
    expect((await model.learn(2)).numTimesteps).toBe(2);
  });
});
