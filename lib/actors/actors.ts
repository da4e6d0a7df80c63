import { OptionError } from "../../core/errors.js";
import type { tf } from "../../compiler/tf.js";
import { stopGradient } from "../../policies/ops.js";
import type { ModuleSource } from "../../vec-env/env.js";
import { checkRolloutFits } from "../buffers/rollout-buffer.js";
import type { DataSource, FeedSetup, Situation } from "../data/data-source.js";
import { ActorModel } from "./learner/actor-model.js";
import { UnrollFeed } from "./learner/unroll-feed.js";
import { actorsOwnOptions, type ActorOptions, type ActorSource } from "./options.js";
import { WholeRolloutFeed } from "./shared/whole-rollout-feed.js";
import { inspect } from "../../core/index.js";
import { isModuleSource } from "../../vec-env/sources/module-source.js";

export type { Unrolls } from "./learner/unroll-feed.js";

const WORKERS = {
  kind: "actors",
  Model: ActorModel,
  needs: { bundle: "workerOptions", options: [...Object.keys(actorsOwnOptions), "policyKwargs"] },
  logInterval: () => 100,
} as const;

/**
 * Rollouts from worker processes, which play at their own pace with weights that may be a few updates
 * old, as in IMPALA. It takes `workerOptions`, and one network, made by `actorCritic`.
 */
export function actors(): DataSource<UnrollFeed, "actors"> {
  return {
    ...WORKERS,
    check({ nSteps, envsPerWorker, rolloutsPerUpdate = 1 }: ActorOptions, situation) {
      checkOneNetwork(situation);
      checkRolloutFits(situation.policy, nSteps, envsPerWorker * rolloutsPerUpdate);
    },
    open: (setup: FeedSetup<ActorOptions>) => new UnrollFeed(setup),
  };
}

/**
 * Worker threads that each play a rollout, run the update on it, and step shared weights, as in
 * A3C. They import the algorithm's class from `algorithm`. It takes `workerOptions`.
 */
export function sharedActors(
  algorithm: ModuleSource,
): DataSource<WholeRolloutFeed, "actors"> & ActorSource {
  if (!isModuleSource(algorithm)) {
    throw new OptionError(
      `sharedActors was given ${inspect(algorithm)} but needs the module that exports the ` +
        `algorithm, as in sharedActors({ module: import.meta.url, export: "MyA3C" }).`,
    );
  }
  return {
    ...WORKERS,
    trainedBy: algorithm,
    check({ nSteps, envsPerWorker, engine }: ActorOptions, situation) {
      checkOneNetwork(situation);
      checkRolloutFits(situation.policy, nSteps, envsPerWorker);
      if (engine !== "webgpu" && engine !== "tfjs-node-gpu") return;
      throw new OptionError(
        `This algorithm's workers compute on their own threads, so it cannot use the engine ` +
          `"${engine}". For a GPU, use IMPALA.`,
      );
    },
    open: (setup: FeedSetup<ActorOptions>) => WholeRolloutFeed.open(setup),
  };
}

function checkOneNetwork({ policy }: Situation): void {
  const [network, ...others] = Object.values(policy.networks);
  if (others.length === 0 && !network.target && policy.collect && policy.noise.rate === undefined)
    return;
  throw new OptionError(
    "An algorithm whose data comes from workers must have one network, made by actorCritic().",
  );
}

/**
 * Weighs advantages by min(1, π / μ), for the option `augment`. A transformed copy's action is not the
 * policy's own choice, and unweighted, a bad one that it would never take is pushed down without end.
 */
export function weighCopies(advantages: tf.Tensor, logRatios: tf.Tensor): tf.Tensor {
  return advantages.mul(stopGradient(logRatios).minimum(0).exp());
}
