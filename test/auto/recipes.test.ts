import { expect, test } from "vitest";
import {
  Box,
  Dict,
  Discrete,
  Entities,
  MultiBinary,
  MultiDiscrete,
  Tuple,
  type Space,
} from "steady-rl";
import { withModel } from "../../auto/config.js";
import { recipesFor } from "../../auto/recipes.js";

const box = (options = {}) => new Box({ low: -3, high: 5, shape: [2], ...options });
const image = box({ low: 0, high: 255, shape: [36, 36, 1], dtype: "uint8" });

// One recipe that a model refuses would end the whole race.
test.each<[Space, Space]>([
  [new Discrete(4), box()],
  [box({ shape: [2, 3] }), box({ low: -Infinity, high: Infinity })],
  [new MultiBinary(3), box({ dtype: "int32" })],
  [new Tuple([box(), new MultiDiscrete([2, 3])]), new Dict({ a: box(), b: new MultiBinary(2) })],
  [new Entities(box(), { max: 3 }), box()],
  [image, box()],
  [new Dict({ image, gear: new Discrete(3) }), new MultiDiscrete([2, 3])],
])(
  "every recipe for %s and %s makes a model, at any length of run",
  async (observationSpace, actionSpace) => {
    const reset = () => ({ observation: observationSpace.sample() });
    const step = () => ({ ...reset(), reward: 0, terminated: false, truncated: false });
    const source = () => ({ observationSpace, actionSpace, reset, step });
    for (const recipe of recipesFor({ observationSpace, actionSpace, replays: true, maxEnvs: 3 })) {
      for (const steps of [6000, 1e7]) {
        const settings = {
          ...recipe.settingsFor(steps),
          vecEnv: "dummy",
          seed: 0,
          scheduleTimesteps: steps,
        } as const;
        const action = await withModel(
          { source },
          { ...settings, normalize: true },
          1,
          async (model) => {
            return model.agent().act(reset().observation);
          },
        );
        expect(actionSpace.contains(action), recipe.name).toBe(true);
      }
    }
  },
);
