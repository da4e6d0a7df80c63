import type { Shape } from "../../../core/arrays.js";
import type { Weights } from "../../../policies/parameters.js";
import type { tf } from "../../../compiler/tf.js";
import type { Tensors } from "../../../compiler/engine.js";
import type { TransitionSlots } from "../../buffers/replay/transition-sampler.js";

export type Transitions = Tensors<TransitionSlots>;

/** A gradient step in the making. Each call sees what the calls before it changed. */
export interface Step<Part extends string, Sample> {
  readonly batch: Sample;
  /** The objective's coefficients as scalars. One that is null is left out. */
  readonly coefs: Readonly<Record<string, tf.Tensor>>;
  /** Standard normal draws, of the objective's shapes. */
  readonly noise: readonly tf.Tensor[];
  weights(part: Part): Weights;
  /** The weights of the part's target network, under the part's own names. */
  target(part: Part): Weights;
  /** Steps the part's optimizer down the gradient of the loss that `forward` gives. */
  descend<Result extends { loss: tf.Tensor }>(
    part: Part,
    forward: (weights: Weights) => Result,
  ): Result & { gradNorm: tf.Tensor };
}

/** One compiled program of a gradient step. */
export interface Phase<Part extends string, Sample> {
  /** It runs in each gradient step whose number is a multiple of this. Default 1. */
  readonly every?: number;
  /** The parts that `run` descends. */
  readonly trains: readonly Part[];
  /** The parts whose targets then move by `tau`. */
  readonly follows: readonly Part[];
  /** The scalars in the result of `run` that are logged. */
  readonly metrics: readonly string[];
  /** In the first phase, `errors` holds the size of each row's TD error. */
  run(step: Step<Part, Sample>): Readonly<Record<string, tf.Tensor>>;
}

/** What an off-policy algorithm does with each sample of its replay buffer. */
export interface Objective<Part extends string = string, Sample = Transitions> {
  readonly phases: readonly Phase<Part, Sample>[];
  /** Parts whose targets move by `tau` once in each `interval` timesteps, and not after a phase. */
  readonly timed?: { readonly parts: readonly Part[]; readonly interval: number };
  /** The options that enter as scalars, beside the learning rates, `maxGradNorm` and `tau`. */
  readonly coefficients?: readonly string[];
  readonly noise?: readonly Shape[];
}

/** The weighted mean squared error of each critic, summed, and the mean size of their errors. */
export function criticLoss(
  values: readonly tf.Tensor[],
  targets: tf.Tensor,
  weights: tf.Tensor,
): { loss: tf.Tensor; errors: tf.Tensor } {
  const errors = values.map((value) => value.sub(targets));
  const sum = (terms: tf.Tensor[]): tf.Tensor => terms.reduce((total, term) => total.add(term));
  return {
    loss: sum(errors.map((error) => error.square()))
      .mul(weights)
      .mean(),
    errors: sum(errors.map((error) => error.abs())).div(errors.length),
  };
}
