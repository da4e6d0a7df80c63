import { onTestFinished } from "vitest";
import { resolveOptions } from "../../core/options/index.js";
import { ParameterStore } from "../../lib/parameters/parameter-store.js";
import { RandomStreams } from "../../lib/training/random-streams.js";
import { andThen } from "../../core/and-then.js";
import { openEngine } from "./engines.js";

/** The collector and learner that a model of `Class` trains with, for a test to drive by hand. */
export function trainerOf(Class, spaces, given, { nEnvs = 1, masked = false } = {}) {
  const options = resolveOptions(Class.optionSchema, given);
  const policy = Class.definition.createPolicy("MlpPolicy", spaces, options);
  const store = new ParameterStore(policy.parameters);
  store.initialize(0);
  return andThen(openEngine(options.engine), (engine) => {
    onTestFinished(() => engine.dispose());
    const random = new RandomStreams(0);
    const setup = { engine, policy, store, random, nEnvs, masked, options: () => options };
    return { ...Class.definition.createTrainer(setup), store };
  });
}

/** With `netArch: []` and one observed number, these make the value of an observation itself. */
export const IDENTITY_CRITIC = { "value_net.weight": { shape: [1, 1], data: [1] } };
