import type { View } from "./graph.js";
import type { ElementwiseOp, ReduceOp } from "./scalar-ops.js";

/** A value inside a loop. `read` counts into the step's reads, `operands` into earlier terms. */
export type Term =
  | { readonly read: number }
  | { readonly constant: number }
  | { readonly op: ElementwiseOp; readonly operands: readonly number[] };

export interface LoopBody {
  readonly terms: readonly Term[];
  /** The term that goes to each of the step's writes. */
  readonly results: readonly number[];
  /** If set, the first write combines its term over the axes where its stride is 0. */
  readonly reduce?: ReduceOp;
}

/**
 * One kernel of a scheduled program. Its views' nodes stand for buffers. In a loop all views have
 * one shape, and each element is read before it is written.
 */
export type Step = { readonly reads: readonly View[]; readonly writes: readonly View[] } & (
  ({ readonly kind: "loop" } & LoopBody) | { readonly kind: "matmul" | "gather" | "scatter" }
);

export const COPY: LoopBody = { terms: [{ read: 0 }], results: [0] };

export function fillWith(constant: number): LoopBody {
  return { terms: [{ constant }], results: [0] };
}

/** Whether a loop only moves what it reads, or a constant. */
export function isCopy({ terms }: LoopBody): boolean {
  return terms.every((term) => !("op" in term) || term.op === "copy");
}
