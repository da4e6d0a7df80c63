import type { Slot, SlotDtype } from "../engine.js";
import type { ElementwiseOp, ReduceOp } from "./scalar-ops.js";
import type { Layout } from "../../core/layout.js";

export type { Layout };

/**
 * A window on a node's result. Views are the graph's edges, so reshapes, transposes, slices and
 * broadcasts are not nodes and cost nothing.
 */
export interface View extends Layout {
  readonly node: Node;
}

/**
 * The primitives that every TF.js kernel is lowered to. All arithmetic is float32: booleans are 0
 * and 1, and integers are exact up to 2²⁴.
 */
export type Operation =
  | { readonly kind: "slot"; readonly slot: Slot }
  | { readonly kind: "constant"; readonly data: Float32Array }
  /** Operands all have the result's shape. */
  | { readonly kind: "elementwise"; readonly op: ElementwiseOp }
  | { readonly kind: "reduce"; readonly op: ReduceOp; readonly axes: readonly number[] }
  /** `[batch, m, k] × [batch, k, n]`. */
  | { readonly kind: "matmul" }
  /** Puts operand `i` at `places[i]`. With `overlaps`, it sums them, and the rest is zero. */
  | { readonly kind: "assemble"; readonly places: readonly Layout[]; readonly overlaps: boolean }
  /** Rows of `[rows, width]` at `[n]` indices. An index out of range gives zeros. */
  | { readonly kind: "gather" }
  /** Sums `[n, width]` into the rows at `[n]` indices. An index out of range is skipped. */
  | { readonly kind: "scatter" };

/** An operation whose result is `size` elements, in row-major order. */
export type Node = Operation & {
  /** Grows with each new node, so sorting by it puts operands first. */
  readonly id: number;
  readonly operands: readonly View[];
  readonly size: number;
  /** How the result is held in memory. */
  readonly dtype: SlotDtype;
};

/** A whole program: the value that each output slot receives. */
export type Graph = readonly { readonly target: Node; readonly value: View }[];

let nodeCount = 0;

export function createNode(
  operation: Operation,
  operands: readonly View[],
  size: number,
  dtype: SlotDtype = "float32",
): Node {
  // Every node has every field. With one hidden class for all, each pass runs much faster.
  const { kind, slot, data, op, axes, places, overlaps } = operation as Record<string, unknown>;
  const id = nodeCount++;
  return { kind, id, operands, size, dtype, slot, data, op, axes, places, overlaps } as Node;
}
