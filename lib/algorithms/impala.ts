import { isRecord } from "../../core/serializable.js";
import type { LearnOptions } from "../../callbacks/session.js";
import { checkRolloutFits } from "../buffers/rollout-buffer.js";
import type { ActorAlgorithm } from "../actors/actor-algorithm.js";
import { ImpalaLearner } from "../actors/impala/impala-learner.js";
import { toActorEnvs } from "../actors/learner/actor-env-source.js";
import { ActorModel } from "../actors/learner/actor-model.js";
import { ActorTraining } from "../actors/learner/actor-training.js";
import { redisAddress, type RedisOptions } from "../../distributed/address.js";
import { actorsAt } from "../../distributed/impala/redis-actors.js";
import { createOptimizer } from "../optimizers/optimizer-options.js";
import {
  choice,
  integer,
  needs,
  number,
  optionSchema,
  withDefault,
} from "../../core/options/index.js";
import { setting } from "../model/option-needs.js";
import type { Given, Resolved } from "../../core/options/index.js";
import { ACTOR_DEFINITION, NO_COLLECTOR, RMSPROP, actorOptions } from "../actors/options.js";

const VTRACE = setting("targets", "vtrace");

const IMPALA_OPTIONS = optionSchema("IMPALA", {
  targets: choice(["vtrace", "tdLambda"], {
    description: "V-trace corrects for the actors' older weights, and TD(λ) does not.",
    default: "vtrace",
  }),
  traceLambda: number({
    description: "The λ of either: from one-step targets (0) to n-step ones (1).",
    default: 1,
    minimum: 0,
    maximum: 1,
  }),
  clipRho: needs(
    number({
      description: "V-trace's ρ̄: the largest importance weight of a step's own error.",
      default: 1,
      exclusiveMinimum: 0,
    }),
    VTRACE,
  ),
  clipTrace: needs(
    number({
      description: "V-trace's c̄: the largest importance weight that passes later errors back.",
      default: 1,
      exclusiveMinimum: 0,
    }),
    VTRACE,
  ),
  clipPgRho: needs(
    number({
      description: "The largest importance weight in the policy gradient.",
      default: 1,
      exclusiveMinimum: 0,
    }),
    VTRACE,
  ),
  rolloutsPerUpdate: integer({
    description: "Rollouts, from any workers, in each gradient step.",
    default: 1,
    minimum: 1,
  }),
  ...actorOptions,
  envsPerWorker: withDefault(actorOptions.envsPerWorker, 8),
  entCoef: withDefault(actorOptions.entCoef, 0.01),
  learningRate: withDefault(actorOptions.learningRate, 7e-4),
});

/** The options of `IMPALA`. docs/options.md gives their defaults. */
export type ImpalaOptions = Given<typeof IMPALA_OPTIONS>;
type Options = Resolved<typeof IMPALA_OPTIONS>;

export const impala: ActorAlgorithm<Options> = {
  ...ACTOR_DEFINITION,
  optionSchema: IMPALA_OPTIONS,
  liveOptions: [
    ...["learningRate", "entCoef", "vfCoef", "maxGradNorm"],
    ...["traceLambda", "clipRho", "clipTrace", "clipPgRho"],
  ],
  checkOptions: ({ nSteps, envsPerWorker, rolloutsPerUpdate }, policy) =>
    checkRolloutFits(policy, nSteps, envsPerWorker * rolloutsPerUpdate),
  toTrainingEnv: (given, options) => toActorEnvs("IMPALA", given, options),
  createTraining: (setup, parts) => new ActorTraining(setup, parts, impala, false),
  createTrainer(setup) {
    const { policyKwargs } = setup.options();
    const optimizer = createOptimizer(policyKwargs, RMSPROP);
    return { collector: NO_COLLECTOR, learner: new ImpalaLearner(setup, optimizer) };
  },
};

/** Actor processes play at their own pace, and one learner corrects for their lag with V-trace. */
export class IMPALA extends ActorModel<Options, ImpalaOptions> {
  static override readonly definition = impala;

  /** With `redis`, workers on other machines may join this machine's. */
  override async learn(timesteps?: number, options?: LearnOptions & RedisOptions): Promise<this> {
    const { redis, runName, ...others }: LearnOptions & RedisOptions = options ?? {};
    const address = redisAddress({ redis, runName });
    this.setRemoteActors(address && actorsAt(address));
    // What is no object of options goes on as it is, to be refused.
    return super.learn(timesteps, isRecord(options) ? others : options);
  }
}
