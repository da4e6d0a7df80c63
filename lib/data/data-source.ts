import type { Batch } from "../../core/batch.js";
import type { Serializable } from "../../core/serializable.js";
import type { Preprocessing } from "../../core/transforms/preprocessing.js";
import type { Engine, Slot, SlotAccess } from "../../compiler/engine.js";
import type { tf } from "../../compiler/tf.js";
import type { NetworkSetup, Networks } from "../../policies/networks.js";
import type { Policy, PolicyInput } from "../../policies/policy.js";
import type { Awaitable } from "../../vec-env/env.js";
import type { VecEnv, VecStepResult } from "../../vec-env/vec-env.js";
import type { Anchoring } from "../learner/anchor.js";
import type { ProgramSetup } from "../learner/step.js";
import type { ParameterSlot } from "../parameters/parameter-slot.js";
import type { ParameterStore } from "../parameters/parameter-store.js";
import type { SavedState } from "../storage/saved-state.js";
import type { Evidence } from "../training/divergence.js";
import type { Progress } from "../training/progress.js";
import type { RandomStreams } from "../training/random-streams.js";

type Options = Readonly<Record<string, unknown>>;

/** What every batch has. */
export interface Rows {
  /** What the network that acts was given. */
  readonly input: PolicyInput;
  /** `[rows]`: how much each row counts. A row of weight 0 is left out of losses and statistics. */
  readonly weights: tf.Tensor;
}

/** Inside a program: the batch that some slots hold. */
export type BatchReader<Columns extends Rows> = (access: SlotAccess) => Columns;

/** What an algorithm's `data` is: how envs are played, and how their steps become batches. */
export interface DataSource<Data extends Feed = Feed, Kind extends ModelKind = ModelKind> {
  /** The options that it cannot do without, and the name of the bundle that has them. */
  readonly needs: { readonly bundle: string; readonly options: readonly string[] };
  /** Which methods its models have. */
  readonly kind: Kind;
  /** Whether its collector knows of rows that are absent, or wait for their turn. */
  readonly takesManyAgents?: boolean;
  /** The class with those methods, if it is not `BaseModel`. */
  readonly Model?: abstract new (...given: never) => unknown;
  /** Whether the algorithm can learn from logged transitions alone, in `learnOffline`. */
  readonly offline?: boolean;
  /** Networks of its own, which join the algorithm's. */
  networks?(setup: NetworkSetup, options: never): Networks;
  /** Updates between rows of the log, unless the algorithm or `learn` says otherwise. */
  logInterval(options: never): number;
  /** Refuses options that cannot work with this many envs, such as buffers beyond memory. */
  check?(options: never, situation: Situation): void;
  open(setup: FeedSetup<never>): Data;
}

export type ModelKind = "plain" | "offPolicy" | "actors";

/** What options are checked against. */
export interface Situation {
  readonly policy: Policy;
  readonly env: VecEnv;
  readonly nEnvs: number;
  readonly preprocessing: Preprocessing;
}

/** What a model trains with, on one engine and for one number of envs. */
export interface TrainerSetup<Given = Options> {
  readonly algorithm: string;
  readonly engine: Engine;
  readonly policy: Policy;
  readonly store: ParameterStore;
  readonly random: RandomStreams;
  readonly progress: Pick<Progress, "timesteps" | "remaining">;
  readonly nEnvs: number;
  /** Whether the envs give action masks. */
  readonly masked: boolean;
  /** Whether the envs are the seats of many agents. */
  readonly manyAgents?: boolean;
  /** Absent in a worker. */
  readonly preprocessing?: Preprocessing;
  /** For data that reads a dataset: what the model's envs pass through now, and its record of where data came from. */
  readonly owner?: {
    preprocessing(): Preprocessing;
    noteProvenance(records: readonly Serializable[]): void;
  };
  /** The options now. One that is read in `open` cannot change during `learn`. */
  readonly options: () => Given;
}

/** What a data source is given when a model opens it. */
export interface FeedSetup<Given = Options> extends TrainerSetup<Given> {
  /** Those of the network that acts. */
  readonly parameters: ParameterSlot;
}

/** What `Feed.next` gives at the end of an update. */
export const NO_MORE = -1;

/** An open data source, which hands the learner one batch after another. */
export interface Feed<Columns extends Rows = Rows> {
  /** Absent where workers play the envs. */
  readonly collector?: Collector;
  /** Stored experience that `save` can be told to leave out. */
  readonly replay?: Savable;
  /** A reader for each shape that a batch can have. Steps are compiled for each. */
  readonly layouts: readonly BatchReader<Columns>[];
  /** Reads all the data of an update at once. */
  readonly whole?: BatchReader<Columns>;
  /** `[rows]`, for `prioritize` to write. */
  readonly errors?: Slot<"float32">;
  /** Present where the network that acts is to keep what it has learned from a dataset. */
  readonly anchoring?: Anchoring;
  /** Whether a step must be known to be finite before `next` is called again. */
  readonly checksEachStep?: boolean;
  /** What the update has added to `nUpdates` so far. */
  readonly count: number;
  /** What to look at when training diverges. */
  readonly evidence: Evidence;
  /** Compiles steps of its own. What it returns runs first in each update, in order. */
  programs?(setup: ProgramSetup): readonly (() => Awaitable<void>)[];
  /** Awaited before `learn` takes its first step. */
  start?(): Promise<void>;
  /** Starts an update, or gives false if it is too early for one. */
  begin(): boolean;
  /** Fills the slots of the next batch. Gives the number of its layout, or `NO_MORE`. */
  next(): Awaitable<number>;
  /** Adds its own metrics. */
  report?(metrics: Record<string, number>): void;
}

/** A feed whose every update is one step, on data that something else has put in place. */
export class SingleBatchFeed<Columns extends Rows> implements Feed<Columns> {
  readonly layouts: readonly BatchReader<Columns>[];
  readonly #evidence: () => Evidence;
  count = 0;

  constructor(
    readonly whole: BatchReader<Columns>,
    evidence: () => Evidence,
  ) {
    this.layouts = [whole];
    this.#evidence = evidence;
  }

  get evidence(): Evidence {
    return this.#evidence();
  }

  begin(): boolean {
    this.count = 0;
    return true;
  }

  next(): number {
    return this.count > 0 ? NO_MORE : this.count++;
  }
}

export interface Savable {
  getState(): Serializable;
  /** The state may come from a run with other options or another number of envs. */
  setState(saved: SavedState): void;
}

/** Chooses actions and stores what follows. Its steps between two updates are a *rollout*. */
export interface Collector extends Savable {
  /** Whether a rollout has begun that no update has used. */
  readonly hasBegun: boolean;
  /** Whether it is time for an update. */
  readonly isFull: boolean;
  /** Takes the observations to act on next, when they do not come from a stored step, and their env. */
  observe(observations: Batch, env?: VecEnv): void;
  /** The envs were reset behind the collector's back: its running episodes count as truncated. */
  cutEpisodes(): Awaitable<void>;
  /** The actions for the envs. The Batch may be reused. */
  act(): Awaitable<Batch>;
  /** Stores the outcome of `act`, and observes what the envs returned. */
  store(result: VecStepResult): Awaitable<void>;
  /** Hands the full rollout to the learner, and begins another. */
  finish(): Awaitable<void>;
}

/** An object whose entries are worked out only if they are read. */
export function lazily<Columns>(readers: {
  [Name in keyof Columns]: () => Columns[Name];
}): Columns {
  const entries = Object.entries<() => unknown>(readers);
  const getters = entries.map(([name, get]) => [name, { get, enumerable: true }] as const);
  return Object.defineProperties({}, Object.fromEntries(getters)) as Columns;
}
