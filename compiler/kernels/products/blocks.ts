// What the dense and the sparse product both do with blocks of a matrix.
import { range, type LoopBody } from "../../graph/index.js";
import type { FunctionBuilder } from "../function-builder.js";
import { addressOf, advance, type Lanes, type Pointer } from "../ir.js";
import { emitLoop } from "../loop.js";
import type { Access } from "../vector-access.js";

/** Where a block of floats starts, and its strides in elements. */
type Place = readonly [Pointer, readonly number[]];

/** Emits a call to a loop over blocks of one shape: the reads, then the writes. */
export function callLoop(
  fn: FunctionBuilder,
  body: LoopBody,
  shape: readonly number[],
  ...places: Place[]
): void {
  const accesses = places.map(([, strides]): Access => ({
    shape,
    strides,
    offset: 0,
    dtype: "float32",
  }));
  const addresses = places.map(([pointer]) => addressOf(pointer));
  fn.call(`block ${JSON.stringify([body, accesses])}`, addresses, (callee) =>
    emitLoop(callee, body, accesses, callee.parameters),
  );
}

/** The vectors that cover `columns` adjacent floats. */
export function vectorsAt(fn: FunctionBuilder, start: Pointer, columns: number): Lanes[] {
  const { lanes } = fn.target;
  return range(Math.ceil(columns / lanes)).map((vector) => ({
    pointer: advance(start, 4 * lanes * vector),
    dtype: "float32",
    stride: 1,
    count: Math.min(lanes, columns - lanes * vector),
  }));
}

/** The float at `pointer`, in every lane. */
export function floatAt(fn: FunctionBuilder, pointer: Pointer): Lanes {
  return { pointer, dtype: "float32", stride: 0, count: fn.target.lanes };
}

export function inBytes(...strides: number[]): number[] {
  return strides.map((stride) => 4 * stride);
}
