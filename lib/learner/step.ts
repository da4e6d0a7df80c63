// What an algorithm's update is written against.
import type { Shape } from "../../core/arrays.js";
import type { Random } from "../../core/random.js";
import type { Schedule } from "../../core/schedules.js";
import type { Program, Slot, SlotAccess, SlotDtype } from "../../compiler/engine.js";
import type { tf } from "../../compiler/tf.js";
import type { Network, Networks } from "../../policies/networks.js";
import type { Policy } from "../../policies/policy.js";
import type { Awaitable } from "../../vec-env/env.js";
import type { BatchReader, Feed, Rows } from "../data/data-source.js";
import type { DescentSlots, LossResult, Rates } from "../optimizers/descent.js";
import type { Optimizer } from "../optimizers/optimizer.js";

/** A network with its weights put in. */
export type BoundNetwork<Kind> =
  Kind extends Network<infer Inputs, infer Output> ? (...inputs: Inputs) => Output : never;

/** The numbers and schedules among the options, as scalars. One that is null or text is undefined. */
export type Coefs<Options> = {
  readonly [
    Name in keyof Options as [Extract<Options[Name], number>] extends [never] ? never : Name
  ]-?: Options[Name] extends Schedule ? tf.Tensor : tf.Tensor | undefined;
};

/** Scalars to log, each as its mean over an update. `valueLoss` becomes `train/value_loss`. */
export type Metrics = Readonly<Record<string, tf.Tensor | undefined>>;

/**
 * One step of learning from one batch. The function that takes it is traced, so it runs only once:
 * whatever changes between steps must come from here. Each call sees what those before it changed.
 */
export interface Step<
  Options = Record<string, unknown>,
  Nets extends Networks = Networks,
  Batch extends Rows = Rows,
> extends SlotAccess {
  readonly batch: Batch;
  /** Options as tensors. These follow schedules, and may change during `learn`. */
  readonly coefs: Coefs<Options>;
  /** Options as they are. Those that are read here cannot change during `learn`. */
  readonly options: Options;
  /** The spaces, and what else is known of the networks as a whole. */
  readonly policy: Policy;
  readonly networks: { readonly [Name in keyof Nets]: BoundNetwork<Nets[Name]> };
  /** The target networks of those that have one. */
  readonly targets: { readonly [Name in keyof Nets]: BoundNetwork<Nets[Name]> };
  /**
   * Steps a network's optimizer down the gradient of the `loss` that `forward` gives, and passes on
   * the rest. If that has a scalar condition `skip` which holds, the update ends without this step.
   * `rates` take the place of the options `learningRate` and `maxGradNorm`.
   */
  readonly descend: <Name extends keyof Nets & string, Result extends LossResult>(
    name: Name,
    forward: (network: BoundNetwork<Nets[Name]>) => Result,
    rates?: Rates,
  ) => Omit<Result, "skip"> & { gradNorm: tf.Tensor };
  /** Moves the targets of these networks towards them, by the option `tau`. */
  readonly follow: (...names: (keyof Nets & string)[]) => void;
  /** The same, but between updates and once in so many timesteps. */
  readonly followEvery: (timesteps: number, ...names: (keyof Nets & string)[]) => void;
  /** The mean of a tensor that has a row for each of the batch's, by `batch.weights` unless others are given. */
  readonly mean: (rows: tf.Tensor, weights?: tf.Tensor) => tf.Tensor;
  /** `[rows]` with mean 0 and standard deviation 1, by the same weights. A single one is left as it is. */
  readonly standardize: (rows: tf.Tensor) => tf.Tensor;
  /** Gives prioritized replay the size of each row's error. Without that it does nothing. */
  readonly prioritize: (errors: tf.Tensor) => void;
  /** Standard normal draws, new in each step, from the model's generator of this name. */
  readonly normal: (shape: Shape, stream?: string) => tf.Tensor;
  /** The same from 0 to 1. */
  readonly uniform: (shape: Shape, stream?: string) => tf.Tensor;
  /** A network's parameters end to end, for updates that are no gradient descent. */
  readonly parameters: (name: keyof Nets & string) => tf.Tensor;
  /** A network with other parameters, laid out in the same way. */
  readonly withParameters: <Name extends keyof Nets & string>(
    name: Name,
    flat: tf.Tensor,
  ) => BoundNetwork<Nets[Name]>;
  /** Replaces a network's parameters, but for those that are frozen. */
  readonly assign: (name: keyof Nets & string, flat: tf.Tensor) => void;
  /**
   * What `descend` would go by: `loss` with any `extraLoss`, and its gradient, laid out in the same
   * way. `used` is 1 for the parameters that it depends on, and 0 for the others and the frozen.
   */
  readonly gradient: <Name extends keyof Nets & string, Result extends LossResult>(
    name: Name,
    forward: (network: BoundNetwork<Nets[Name]>) => Result,
  ) => Result & { gradient: tf.Tensor; used: tf.Tensor };
}

export type StepFunction<Options, Nets extends Networks, Batch extends Rows> = (
  step: Step<Options, Nets, Batch>,
) => Metrics | void;

/** For an update that is several programs, with work on the host between them. */
export interface ProgramSetup<
  Options = Record<string, unknown>,
  Nets extends Networks = Networks,
  Data extends Feed = Feed,
> {
  /** The options now. Those that are read before the update's parts are returned cannot change during `learn`. */
  readonly options: () => Options;
  readonly policy: Policy;
  /** The source of batches. */
  readonly data: Data;
  /** Compiles a step that reads the current batch or, with `"whole"`, all of a rollout. A source may give a reader of its own. */
  readonly compile: (
    step: StepFunction<Options, Nets, BatchOf<Data>>,
    rows?: "whole" | BatchReader<Rows>,
  ) => Program;
  /** A tensor that steps `read` and `write`, and whose `data` the host can reach. */
  readonly slot: <Dtype extends SlotDtype = "float32">(shape: Shape, dtype?: Dtype) => Slot<Dtype>;
  /**
   * A slot that is saved with the model. It begins as zeros, or as `start` fills it before the first
   * update and after one that has failed.
   */
  readonly variable: (
    name: string,
    shape: Shape,
    start?: (data: Float32Array) => void,
  ) => Slot<"float32">;
  /** A network's parameters as of the last update, end to end. Only read them. */
  readonly parameters: (name: keyof Nets & string) => Float32Array;
  /** Gives a network another optimizer, before a step descends it. Returns that optimizer's state. */
  readonly useOptimizer: (name: keyof Nets & string, optimizer: Optimizer) => DescentSlots["state"];
  /** The model's generator of this name. It is seeded, and saved. */
  readonly random: (stream: string) => Random;
  /** The count that is logged as `nUpdates`, with the current step. */
  readonly nUpdates: () => number;
  /** Numbers that the host sets here are logged too. */
  readonly metrics: Record<string, number>;
  /** Await it between long runs, so that timers and Ctrl-C work. */
  readonly pause: () => Awaitable<void>;
  /** The error to throw when `what` has turned NaN. It names the likely cause. */
  readonly diverged: (what: string) => Error;
}

/** What the host does in an update. Give a promise only where there is something to wait for. */
export interface UpdateParts {
  /** Runs once, before the first batch. */
  readonly before?: () => Awaitable<void>;
  /** Runs for each batch. */
  readonly step?: () => Awaitable<void>;
}

export type BatchOf<Data> = Data extends Feed<infer Batch> ? Batch : never;

/** What an algorithm does with its data: one compiled step for each batch, or programs of its own. */
export type Update<Options, Nets extends Networks, Data extends Feed> =
  | StepFunction<Options, Nets, BatchOf<Data>>
  | { readonly programs: (setup: ProgramSetup<Options, Nets, Data>) => UpdateParts };
