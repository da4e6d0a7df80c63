import { OptionError } from "../../core/errors.js";
import { checkRolloutFits } from "../buffers/rollout-buffer.js";
import { SharedLearner } from "../actors/a3c/shared-learner.js";
import { A3C_COEFFICIENTS } from "../actors/a3c/shared-memory.js";
import type { ActorAlgorithm } from "../actors/actor-algorithm.js";
import { toActorEnvs } from "../actors/learner/actor-env-source.js";
import { ActorModel } from "../actors/learner/actor-model.js";
import { ActorTraining } from "../actors/learner/actor-training.js";
import { createOptimizer } from "../optimizers/optimizer-options.js";
import { integer, optionSchema, withDefault } from "../../core/options/index.js";
import type { Given, Resolved } from "../../core/options/index.js";
import type { Objective } from "../data/rollout/objective.js";
import { A2C_OBJECTIVE } from "./a2c.js";
import {
  ACTOR_DEFINITION,
  MAX_WORKERS,
  NO_COLLECTOR,
  RMSPROP,
  actorOptions,
} from "../actors/options.js";
import { onPolicyOptions } from "../networks/actor-critic-options.js";

const A3C_OPTIONS = optionSchema("A3C", {
  ...actorOptions,
  nWorkers: integer({
    description: "Worker threads, each with its own envs. By default one per core.",
    default: null,
    minimum: 1,
    maximum: MAX_WORKERS,
  }),
  queueSize: withDefault(actorOptions.queueSize, 32),
  learningRate: withDefault(actorOptions.learningRate, 7e-4),
  gaeLambda: withDefault(onPolicyOptions.gaeLambda, 1),
  normalizeAdvantage: withDefault(onPolicyOptions.normalizeAdvantage, false),
});

/** The options of `A3C`. docs/options.md gives their defaults. */
export type A3cOptions = Given<typeof A3C_OPTIONS>;
type Options = Resolved<typeof A3C_OPTIONS>;

/** A2C's, which is A3C's in lock step. */
export function a3cObjective({ policyKwargs, normalizeAdvantage }: Options): Objective {
  const optimizer = createOptimizer(policyKwargs, RMSPROP);
  return { optimizer, normalizeAdvantage, ...A2C_OBJECTIVE };
}

export const a3c: ActorAlgorithm<Options> = {
  ...ACTOR_DEFINITION,
  optionSchema: A3C_OPTIONS,
  liveOptions: A3C_COEFFICIENTS,
  checkOptions({ nSteps, envsPerWorker, engine }, policy) {
    checkRolloutFits(policy, nSteps, envsPerWorker);
    if (engine !== "webgpu" && engine !== "tfjs-node-gpu") return;
    throw new OptionError(
      `A3C's workers compute on their own threads, so it cannot use the engine "${engine}". ` +
        `For a GPU, use IMPALA.`,
    );
  },
  toTrainingEnv: (given, options) => toActorEnvs("A3C", given, options),
  createTraining: (setup, parts) => new ActorTraining(setup, parts, a3c, true),
  createTrainer: (setup) => ({
    collector: NO_COLLECTOR,
    learner: new SharedLearner(setup, a3cObjective(setup.options()).optimizer),
  }),
};

/** Asynchronous advantage actor-critic: threads play, and each steps the shared weights itself. */
export class A3C extends ActorModel<Options, A3cOptions> {
  static override readonly definition = a3c;
}
