import type { tf } from "../compiler/tf.js";

/** One use of a dense or convolution layer, whose parameters are `name.weight` and `name.bias`. */
export interface LayerUse {
  readonly name: string;
  /** The names of the weight and the bias, where they are others. */
  readonly parameters?: readonly [string, string];
  /** `[rows, inputs]`, or for a convolution `[rows, height, width, channels]`. */
  readonly input: tf.Tensor;
  /** Only a convolution has one. */
  readonly window?: { size: number; stride: number; padding: "valid" | "same" };
}

/** Returns what the layer goes on with. Adding zeros here gives a place to take a gradient. */
export type Tap = (use: LayerUse, preActivation: tf.Tensor) => tf.Tensor;

let active: Tap | undefined;

/** Calls `forward`, in which every dense and convolution layer passes its result through `tap`. */
export function withTap<Result>(tap: Tap, forward: () => Result): Result {
  const outer = active;
  active = tap;
  try {
    return forward();
  } finally {
    active = outer;
  }
}

export function isTapped(): boolean {
  return active !== undefined;
}

export function tapped(use: LayerUse, preActivation: tf.Tensor): tf.Tensor {
  return active ? active(use, preActivation) : preActivation;
}
