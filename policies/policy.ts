import type { Random } from "../core/random.js";
import type { Space } from "../core/spaces/index.js";
import type { ParameterSpec, Weights } from "./parameters.js";
import type { tf } from "./tf.js";

export interface Spaces {
  readonly observationSpace: Space;
  readonly actionSpace: Space;
}

/** What a policy knows about each row of a batch. */
export interface PolicyInput {
  /** A tensor `[batch, leaf size]` for each leaf of the observation space. */
  readonly observations: readonly tf.Tensor[];
  /** `[batch, mask length]`, 1 where an action is allowed. */
  readonly actionMasks?: tf.Tensor;
}

/** The random numbers that sampling takes. Graphs are pure, so the host draws them. */
export interface Noise {
  /** Values per row. */
  readonly size: number;
  fill(out: Float32Array, random: Random): void;
}

/** What every algorithm's networks offer: all that `predict` and a checkpoint need. */
export interface Policy extends Spaces {
  /** Every parameter of the model, those of critics and target networks too. */
  readonly parameters: readonly ParameterSpec[];
  readonly noise: Noise;
  /**
   * Actions as floats `[batch, action size]`: sampled, or deterministic without `noise`. Choices
   * are numbered from 0, and continuous actions may exceed their bounds.
   */
  act(weights: Weights, input: PolicyInput, noise?: tf.Tensor): tf.Tensor;
}

export function uniformNoise(size: number): Noise {
  return { size, fill: (out, random) => random.fillUniform(out) };
}

export function normalNoise(size: number): Noise {
  return { size, fill: (out, random) => random.fillNormal(out) };
}
