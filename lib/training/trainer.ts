import type { UpdateMetrics } from "../../callbacks/events.js";
import type { Batch } from "../../core/batch.js";
import type { Serializable } from "../../core/serializable.js";
import type { Policy } from "../../policies/policy.js";
import type { Awaitable } from "../../vec-env/env.js";
import type { VecStepResult } from "../../vec-env/vec-env.js";
import type { Engine } from "../../compiler/engine.js";
import type { ParameterStore } from "../parameters/parameter-store.js";
import type { RandomStreams } from "./random-streams.js";
import type { SavedState } from "../storage/saved-state.js";
import type { ProgressRemaining } from "../../core/schedules.js";

/** Chooses actions and stores what follows. Its steps between two updates are a *rollout*. */
export interface Collector {
  /** Whether a rollout has begun that no update has used. */
  readonly hasBegun: boolean;
  /** Whether it is time for an update. */
  readonly isFull: boolean;
  /** Takes the observations to act on next, when they do not come from a stored step. */
  observe(observations: Batch): void;
  /** The envs were reset behind the collector's back: its running episodes count as truncated. */
  cutEpisodes(): Awaitable<void>;
  /** The actions for the envs. The Batch may be reused. */
  act(): Awaitable<Batch>;
  /** Stores the outcome of `act`, and observes what the envs returned. */
  store(result: VecStepResult): Awaitable<void>;
  /** Hands the full rollout to the learner, and begins another. */
  finish(): Awaitable<void>;
  getState(): Serializable;
  /** The state may come from a run with other options or another number of envs. */
  setState(saved: SavedState): void;
}

/** Improves the parameters from what the collector stored. */
export interface Learner {
  /** Commits new parameters to the store, or throws and leaves it as it was. Gives nothing if it is too early to learn. */
  update(progressRemaining: ProgressRemaining): Promise<UpdateMetrics | undefined>;
  getState(): Promise<Serializable>;
  setState(saved: SavedState): void;
}

/** An algorithm's two halves, on one engine. The first `learn` builds them, and later ones reuse them. */
export interface Trainer extends SavableTrainer {
  readonly collector: Collector;
}

/** What a trainer has wherever its steps are taken. */
export interface SavableTrainer {
  readonly collector: Pick<Collector, "getState" | "setState">;
  readonly learner: Learner;
  /** Stored experience that belongs to this trainer, and that `save` can be told to leave out. */
  readonly replay?: { getState(): Serializable; setState(saved: SavedState): void };
}

/** What a trainer is built from. */
export interface TrainerSetup<Options, Network extends Policy> {
  readonly engine: Engine;
  readonly policy: Network;
  readonly store: ParameterStore;
  readonly random: RandomStreams;
  readonly nEnvs: number;
  /** Whether the envs give action masks. */
  readonly masked: boolean;
  /** The options now. Only the algorithm's `liveOptions` change during a trainer's life. */
  readonly options: () => Options;
}
