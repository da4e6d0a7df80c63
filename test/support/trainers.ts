import { onTestFinished } from "vitest";
import { resolveOptions } from "../../core/options/index.js";
import { Learner } from "../../lib/learner/learner.js";
import { optimizerOf } from "../../lib/model/algorithm.js";
import { createPolicy } from "../../lib/model/create-policy.js";
import { ParameterStore } from "../../lib/parameters/parameter-store.js";
import { Progress } from "../../lib/training/progress.js";
import { RandomStreams } from "../../lib/training/random-streams.js";
import { andThen } from "../../core/and-then.js";
import { openEngine } from "./engines.js";

/** The collector and learner that a model of `Class` trains with, for a test to drive by hand. */
export function trainerOf(Class, spaces, given, { nEnvs = 1, masked = false, onOpen } = {}) {
  const { definition, optionSchema } = Class;
  const { observationSpace, actionSpace } = spaces;
  const options = resolveOptions(optionSchema, given);
  const policy = createPolicy(
    definition,
    { observationSpace, actionSpace, policyName: "MlpPolicy" },
    options,
  );
  const store = new ParameterStore(policy.parameters);
  store.initialize(0);
  return andThen(openEngine(options.engine), (engine) => {
    onTestFinished(() => engine.dispose());
    const known = { algorithm: optionSchema.title, engine, policy, store, nEnvs, masked };
    const learner = new Learner(
      { ...known, random: new RandomStreams(0), progress: new Progress(), options: () => options },
      {
        ...definition,
        open(setup) {
          const feed = definition.data.open(setup);
          onOpen?.(feed);
          return feed;
        },
        optimizer: () => optimizerOf(definition, options),
      },
    );
    return { learner, collector: learner.feed.collector, rollout: learner.feed.buffer, store };
  });
}

/** With `netArch: []` and one observed number, these make the value of an observation itself. */
export const IDENTITY_CRITIC = { "value_net.weight": { shape: [1, 1], data: [1] } };
