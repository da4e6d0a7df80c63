import type { Env, Space } from "steady-rl";

/** An env with any spaces, whose observations are noise. */
export function noiseEnv(observationSpace: Space, actionSpace: Space): Env {
  const reset = () => ({ observation: observationSpace.sample() });
  const step = () => ({ ...reset(), reward: 0, terminated: false, truncated: false });
  return { observationSpace, actionSpace, reset, step };
}
