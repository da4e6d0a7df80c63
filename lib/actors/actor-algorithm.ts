import type { ActorCritic } from "../../policies/actor-critic.js";
import type { ModuleSource } from "../../vec-env/env.js";
import { usableCores } from "../../host/workers/core-share.js";
import type { Algorithm } from "../model/algorithm.js";
import type { ModelOptions } from "../model/model-options.js";
import type { Learner, SavableTrainer } from "../training/trainer.js";
import type { FlatStatistics } from "./messages/statistics.js";
import type { ProgressRemaining } from "../../core/schedules.js";
import type { Unroll } from "./messages/unroll.js";

/** The options that learner and actors of any asynchronous algorithm read. */
export type ActorOptions = ModelOptions & {
  readonly nWorkers: number | null;
  readonly envsPerWorker: number;
  readonly nSteps: number;
  readonly gamma: number;
  readonly queueSize: number;
  readonly augment: ModuleSource | string | null;
  readonly restart: boolean;
  readonly recycleEpisodes: number | null;
  readonly rolloutTimeout: number | null;
};

/** Learns from unrolls that actors have collected. */
export interface UnrollLearner extends Learner {
  readonly rolloutsPerUpdate: number;
  /** If the workers take the gradient steps, they are threads, and this is what they work on. */
  readonly shared?: SharedModel;
  /** Takes the next update's unroll number `place`. */
  add(unroll: Unroll, place: number): void;
}

export interface SharedModel {
  /** How many numbers a worker reports of each of its steps. */
  readonly nMetrics: number;
  /** Makes the memory for the workers. */
  open(statistics: FlatStatistics): SharedArrayBuffer;
  /** Lets the workers be this many gradient steps ahead of the unrolls that have been added. */
  allow(steps: number, progressRemaining?: ProgressRemaining): void;
}

export interface ActorTrainer extends SavableTrainer {
  readonly learner: UnrollLearner;
}

/** Its trainer's `nEnvs` is the width of an unroll. */
export type ActorAlgorithm<Options extends ActorOptions = ActorOptions> = Algorithm<
  Options,
  ActorCritic,
  ActorTrainer
>;

export function countWorkers({ nWorkers }: ActorOptions): number {
  return nWorkers ?? usableCores();
}
