import { Box, Discrete, PPO2 } from "steady-rl";
import { expect, test } from "vitest";

test("a small network on images of over 8 million values loads again", async () => {
  const observationSpace = new Box({ low: 0, high: 255, shape: [1700, 1700, 3], dtype: "uint8" });
  const observation = new Uint8Array(observationSpace.size);
  const env = {
    observationSpace,
    actionSpace: new Discrete(2),
    reset: () => ({ observation }),
    step: () => ({ observation, reward: 0, terminated: true, truncated: false }),
  };
  const policyKwargs = { extractor: (image) => image.mean([1, 2]), netArch: [] };
  const model = new PPO2("MlpPolicy", env, { nSteps: 2, batchSize: 2, policyKwargs });
  const loaded = await PPO2.load(await model.serialize());
  expect(loaded.getParameters()).toEqual(model.getParameters());
});
