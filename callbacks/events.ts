import type { Batch } from "../core/batch.js";
import type { EpisodeStats, VecEnv, VecInfo, VecStepResult } from "../vec-env/vec-env.js";
import type { Logger } from "./logging/logger.js";
import type { Model } from "./model.js";

/** Why `learn` ended: its budget of timesteps or episodes ran out, or something stopped it. */
export type StopReason = "timesteps" | "episodes" | "callback" | "signal" | "error";

/** What an update measured. `valueLoss` is logged as `train/value_loss`, and so on. */
export interface UpdateMetrics {
  readonly [name: string]: number | undefined;
  readonly loss?: number;
  readonly valueLoss?: number;
  readonly entropyLoss?: number;
  readonly explainedVariance?: number;
  readonly learningRate?: number;
  readonly nUpdates?: number;
}

/** What every hook is told. */
export interface TrainingEvent {
  readonly model: Model;
  readonly env: VecEnv;
  /** Timesteps so far, summed over envs and over all `learn` calls. */
  readonly numTimesteps: number;
  /** Finished episodes so far, counted in the same way. */
  readonly numEpisodes: number;
  readonly logger: Logger;
}

/** What `onTrainingStart` is given. */
export interface TrainingStartEvent extends TrainingEvent {
  /** What `numTimesteps` will be when this `learn` call has used its budget. May be Infinity. */
  readonly endTimestep: number;
  /** For hooks that take long: it aborts with `learn`'s signal, and when StopTrainingOnTime's time is up. */
  readonly signal: AbortSignal | undefined;
}

/** One step of every env, already counted and stored. */
export interface StepEvent extends TrainingEvent, Readonly<VecStepResult> {
  /** The actions that the envs were given. Copy what you keep: the next step may overwrite them. */
  readonly actions: Batch;
  /** The index of the env in row 0. It is 0 except under A3C and IMPALA, where a step is one worker's. */
  readonly firstEnvIndex: number;
}

/** What `onEpisodeEnd` is given. */
export interface EpisodeEndEvent extends TrainingEvent {
  readonly envIndex: number;
  readonly episode: EpisodeStats;
  /** The info of the episode's last step. */
  readonly info: VecInfo;
}

/** What `onUpdate` is given. */
export interface UpdateEvent extends TrainingEvent {
  readonly metrics: UpdateMetrics;
}

/** What `onTrainingEnd` is given. */
export interface TrainingEndEvent extends TrainingEvent {
  readonly stopReason: StopReason;
}
