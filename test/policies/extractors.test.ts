import { describe, expect, test } from "vitest";
import { A2C, Box, Dict, Discrete, PPO2, SpaceError, Tuple } from "steady-rl";
import { ENGINES } from "../support/engines.js";
import { NUMBER, Quiz } from "../support/tasks.js";

const image = (...shape) => new Box({ low: 0, high: 255, shape, dtype: "uint8" });
const quiz = (space, actions = new Discrete(3)) =>
  new Quiz(space, actions, (_, action) => Number(action));
const shapesOf = (model) =>
  Object.fromEntries(
    Object.entries(model.getParameters()).map(([name, { shape }]) => [name, shape]),
  );
const FEW = { nSteps: 2, seed: 0, threads: 1 };
const SMALL = { featuresDim: 8 };

test("the Nature CNN has SB3's names and sizes, and no MLP after it", () => {
  const shapes = shapesOf(
    new PPO2("CnnPolicy", quiz(image(84, 84, 4)), { policyKwargs: { orthoInit: false } }),
  );
  expect(Object.entries(shapes).filter(([name]) => name.endsWith("weight"))).toEqual([
    ["features_extractor.cnn.0.weight", [8, 8, 4, 32]],
    ["features_extractor.cnn.2.weight", [4, 4, 32, 64]],
    ["features_extractor.cnn.4.weight", [3, 3, 64, 64]],
    ["features_extractor.linear.0.weight", [7 * 7 * 64, 512]],
    ["action_net.weight", [512, 3]],
    ["value_net.weight", [512, 1]],
  ]);
});

describe.each(ENGINES)("on %s", (engine) => {
  test.each([
    ["nature", image(36, 36, 1)],
    ["attention", image(36, 44, 1)],
    ["residual", image(5, 6, 2)],
    ["board", new Box({ low: -1, high: 1, shape: [3, 4] })],
  ])("one update changes every filter and weight of the %s CNN", async (extractor, space) => {
    const model = new A2C("CnnPolicy", quiz(space), {
      ...FEW,
      engine,
      policyKwargs: { ...SMALL, extractor },
    });
    const before = model.getParameters();
    const after = (await model.learn(2)).getParameters();
    const weights = Object.keys(before).filter((name) => name.endsWith("weight"));
    expect(
      weights.filter((name) => before[name].data.every((x, i) => x === after[name].data[i])),
    ).toEqual([]);
    model.dispose();
  });
});

test.each([
  [[6, 7, 2], {}, 2],
  [[2, 6, 7], { channelsFirst: true }, 2],
  [[6, 7], {}, 1],
])(
  "CnnPolicy reads a board of shape %j as it is, at its full size",
  async (shape, kwargs, channels) => {
    const space = new Box({ low: 0, high: 1, shape });
    const model = new A2C("CnnPolicy", quiz(space), { ...FEW, policyKwargs: kwargs });
    expect(shapesOf(model)).toMatchObject({
      // A channel of ones is added. Then come 4 numbers for each cell, and each map's largest.
      "features_extractor.cnn.0.weight": [3, 3, channels + 1, 32],
      "features_extractor.linear.0.weight": [6 * 7 * 4 + 32, 128],
    });
    expect(model.playing.preprocessing().outputSpace).toEqual(space);
  },
);

test("attention maps are distributions over positions, which depend on the image", () => {
  const space = image(52, 44, 3);
  const model = new A2C("CnnPolicy", quiz(space), {
    seed: 0,
    policyKwargs: { ...SMALL, extractor: "attention" },
  });
  const [first, second] = [0, 1].map(() => model.inspect(space.sample()).activations.attention);
  expect(first.shape).toEqual([3, 2]);
  expect(first.data.reduce((sum, x) => sum + x)).toBeCloseTo(1, 5);
  expect(first.data).not.toEqual(second.data);
});

test("MultiInputPolicy gives each image a CNN and flattens the rest", () => {
  const space = new Dict({ camera: image(36, 36, 1), rest: new Tuple([NUMBER, new Discrete(5)]) });
  expect(shapesOf(new PPO2("MultiInputPolicy", quiz(space)))).toMatchObject({
    "features_extractor.extractors.camera.linear.0.weight": [64, 256],
    "mlp_extractor.policy_net.0.weight": [256 + 1 + 5, 64],
  });
});

test.each([null, "gru"])(
  "with separate extractors and the core %s, the value loss trains only the critic's",
  async (core) => {
    const policyKwargs = {
      ...SMALL,
      core,
      ...(core && { lstmHiddenSize: 4 }),
      shareFeaturesExtractor: false,
    };
    const train = async (vfCoef) => {
      const options = { ...FEW, vfCoef, maxGradNorm: 1e9, policyKwargs };
      return (await new A2C("CnnPolicy", quiz(image(36, 36, 1)), options).learn(2)).getParameters();
    };
    const [without, withValue] = [await train(0), await train(1)];
    const [actor, critic] = ["pi", "vf"].map((part) => `${part}_features_extractor.cnn.0.weight`);
    expect(withValue[actor]).toEqual(without[actor]);
    expect(withValue[critic]).not.toEqual(without[critic]);
  },
);

test("MlpLnPolicy normalises each hidden layer before its activation", () => {
  const policyKwargs = { netArch: [16] };
  const model = new PPO2("MlpLnPolicy", "CartPole-v1", { seed: 0, policyKwargs });
  const normalized = Array.from(model.inspect([9, -3, 5, 1]).activations.actor.data, Math.atanh);
  expect(normalized.reduce((sum, x) => sum + x) / 16).toBeCloseTo(0, 3);
  expect(normalized.reduce((sum, x) => sum + x * x, 0) / 16).toBeCloseTo(1, 3);
});

test.each([
  [image(35, 84, 3), /too small .* at least 36×36 .* "residual"/],
  [image(4, 84, 84), /channels seem to come first: transpose it to \[84, 84, 4\]/],
  [image(84, 84), /Give a grey image one channel/],
  [new Box({ low: 0, high: 1, shape: [84, 84, 3] }), /normalizeImages to false/],
  [new Dict({ camera: image(84, 84, 3) }), /use "MultiInputPolicy"/],
])("CnnPolicy refuses %s", (space, message) => {
  const make = () => new PPO2("CnnPolicy", quiz(space));
  expect(make).toThrow(SpaceError);
  expect(make).toThrow(message);
});
