import { sizeOf, type Shape } from "../../../core/arrays.js";
import { tf } from "../../tf.js";
import type { Slot } from "../../engine.js";
import { createNode, viewOf, type View } from "../../graph/index.js";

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

export function typed({ shape, strides, offset, node }: View, dtype: tf.DataType): Value {
  return { shape, strides, offset, node, dtype };
}

export function commonDtype(values: readonly Value[]): tf.DataType {
  return values.map(({ dtype }) => dtype).reduce(tf.upcastType);
}

/** A tensor of which only the shape is known, for a trace that no engine will run. */
export function unknownValue(shape: Shape, dtype: tf.DataType): Value {
  const node = createNode({ kind: "slot", slot: { shape } as Slot }, [], sizeOf(shape));
  return typed(viewOf(node, shape), dtype);
}

/** An axis counted from the front. */
export function positiveAxis(axis: number, rank: number): number {
  return axis < 0 ? axis + rank : axis;
}
