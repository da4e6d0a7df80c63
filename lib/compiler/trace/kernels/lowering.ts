import type { tf } from "../../../../policies/tf.js";
import type { View } from "../../graph/graph.js";

/** A tensor while tracing: where its values come from, and the dtype that TF.js sees. */
export interface Value extends View {
  readonly dtype: tf.DataType;
}

/**
 * Expresses one TF.js kernel in the graph's primitives. Kernels such as Concat number their inputs
 * from 0. Each lowering names the attributes that it expects, which `never` leaves it free to do.
 */
export type Lowering = (inputs: Record<string, Value>, attrs: never) => Value | Value[];

export type Lowerings = Record<string, Lowering>;

export function typed(view: View, dtype: tf.DataType): Value {
  return { ...view, dtype };
}

/** An axis counted from the front. */
export function positiveAxis(axis: number, rank: number): number {
  return axis < 0 ? axis + rank : axis;
}
