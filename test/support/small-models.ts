import { Box } from "steady-rl";
import { openModel } from "./off-policy.js";

export const SMALL = { batchSize: 8, learningStarts: 0, policyKwargs: { netArch: [] } };
export const UNIT = new Box({ low: -1, high: 1, shape: [1] });

/** An off-policy model with no hidden layers, which trains from the first step. */
export const create = (Class, env, options, policy = "MlpPolicy") =>
  openModel(Class, policy, env, { ...SMALL, ...options }).model;

/** Sets the given parameters, and all others to zero. */
export function setAll(model, values = {}) {
  const parameters = model.getParameters();
  for (const [name, { data }] of Object.entries(parameters)) data.fill(0).set(values[name] ?? []);
  model.setParameters(parameters);
}
