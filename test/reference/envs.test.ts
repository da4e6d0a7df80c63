import { describe, expect, test } from "vitest";
import { makeEnv, spaceFromJson } from "steady-rl/vec-env";
import { BUILT_IN_ENVS } from "../../vec-env/sources/registry.js";
import { expectNear, readReference } from "../support/reference.js";

// The envs that hide their velocities are not Gymnasium's.
const GYMNASIUM_IDS = Object.keys(BUILT_IN_ENVS).filter((id) => !/NoVel|Trading/.test(id));

describe.each(GYMNASIUM_IDS)("%s against Gymnasium", (id) => {
  const reference = readReference(`envs/${id}`);

  test("has the same spaces, time limit and threshold", () => {
    const env = makeEnv(id);
    expect(env.observationSpace.toJSON()).toEqual(
      spaceFromJson(reference.observationSpace).toJSON(),
    );
    expect(env.actionSpace.toJSON()).toEqual(spaceFromJson(reference.actionSpace).toJSON());
    expect(env.maxEpisodeSteps).toBe(reference.maxEpisodeSteps);
    expect(BUILT_IN_ENVS[id].rewardThreshold ?? null).toBe(reference.rewardThreshold);
  });

  test("takes the same steps", () => {
    const env = makeEnv(id);
    expect(reference.transitions.length).toBeGreaterThan(0);
    for (const transition of reference.transitions) {
      env.reset();
      env.unwrapped.state.set(transition.state);
      const { observation, reward, terminated, truncated } = env.step(transition.action);
      // The file has nine digits, and Acrobot's equations magnify their rounding at high speed.
      expectNear(env.unwrapped.state, transition.nextState);
      expectNear(observation, transition.observation);
      expectNear([reward], [transition.reward]);
      expect([terminated, truncated]).toEqual([transition.terminated, false]);
    }
  });

  test("starts in the same range of states", () => {
    const { count, min, max } = reference.resetStates;
    const env = makeEnv(id);
    const states = Array.from({ length: count }, (_, seed) => {
      env.reset({ seed });
      return [...env.unwrapped.state];
    });
    min.forEach((least, i) => {
      const values = states.map((state) => state[i]);
      const slack = 0.01 * (max[i] - least);
      expect(Math.abs(Math.min(...values) - least)).toBeLessThanOrEqual(slack);
      expect(Math.abs(Math.max(...values) - max[i])).toBeLessThanOrEqual(slack);
    });
  });
});
