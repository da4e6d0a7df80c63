import { expect, test } from "vitest";
import { Box, Dict, Discrete, MultiBinary, MultiDiscrete } from "steady-rl";
import { createExtractor } from "../../policies/extractors/index.js";
import { ACTIVATIONS } from "../../policies/layers.js";
import {
  COMPILED,
  differentiated,
  expectEnginesToAgree,
  noise,
  runOnEngine,
} from "../support/engines.js";
import { ENGINES, expectNear } from "../support/reference.js";

test.each([
  ["tanh", -0.761594, 0.964028],
  ["relu", 0, 2],
  ["leakyRelu", -0.01, 2],
  ["elu", -0.632121, 2],
  ["gelu", -0.158655, 1.9545],
  ["silu", -0.268941, 1.761594],
  ["sigmoid", 0.268941, 0.880797],
])(
  "%s has its values at −1 and 2, and the same gradient on both engines",
  async (name, ...expected) => {
    const [values] = await runOnEngine(
      COMPILED,
      [{ shape: [2], data: [-1, 2] }],
      ACTIVATIONS[name],
    );
    expectNear(values, expected);
    await expectEnginesToAgree([noise([5, 7])], differentiated(ACTIVATIONS[name]));
  },
);

test.each(ENGINES)("%s: choices are one-hot and images run from 0 to 1", async (engine) => {
  const space = new Dict({
    a: new Discrete(3, { start: -1 }),
    b: new MultiDiscrete([2, 2, 1, 3]),
    c: new MultiBinary(2),
    d: new Box({ low: 0, high: 255, shape: [1, 1, 2], dtype: "uint8" }),
    e: new Box({ low: 0, high: 255, shape: [1], dtype: "uint8" }),
  });
  const leaves = [
    { shape: [1, 1], data: [-1], dtype: "int32" },
    { shape: [1, 4], data: [1, 0, 0, 2], dtype: "int32" },
    { shape: [1, 2], data: [1, 0], dtype: "uint8" },
    { shape: [1, 2], data: [51, 255], dtype: "uint8" },
    { shape: [1, 1], data: [7], dtype: "uint8" },
  ];
  const extractor = createExtractor("mlp", space, { normalizeImages: true });
  const [features] = await runOnEngine(engine, leaves, (...tensors) =>
    extractor.apply({}, tensors),
  );
  expectNear(features, [[1, 0, 0], [0, 1], [1, 0], [1], [0, 0, 1], [1, 0], [0.2, 1], [7]].flat());
  expect(extractor.outputSize).toBe(features.length);
});
