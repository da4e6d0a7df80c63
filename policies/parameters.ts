import type { Shape } from "../core/arrays.js";
import type { Random } from "../core/random.js";
import type { tf } from "../compiler/tf.js";

/** Writes the starting values of a parameter into `out`, which holds zeros. */
export type Initializer = (out: Float32Array, shape: Shape, random: Random) => void;

/** A parameter as a network declares it. The values live outside the network. */
export interface ParameterSpec {
  readonly name: string;
  readonly shape: Shape;
  readonly initialize: Initializer;
  /** False for what optimizers leave alone: a frozen layer, or a batch norm's averages. */
  readonly trainable?: boolean;
  /** A parameter whose starting values it shares, as those of a target network do. */
  readonly copyOf?: string;
  /** What fills it when a new model first learns from a dataset, so that `learn` explores near that. */
  readonly afterDataset?: number;
  /** Whether its TF.js layer has a regularizer or a constraint, which training does not apply. */
  readonly hasIgnoredRule?: boolean;
}

/** The values of the parameters, by name. */
export type Weights = Readonly<Record<string, tf.Tensor>>;

/** A piece of a network: a pure function of its parameters. Building one allocates nothing. */
export interface Module<Input = tf.Tensor, Output = tf.Tensor> {
  readonly parameters: readonly ParameterSpec[];
  apply(weights: Weights, input: Input): Output;
}

/** A module that gives `[batch, outputSize]`. */
export interface Layer<Input = tf.Tensor> extends Module<Input> {
  readonly outputSize: number;
}
