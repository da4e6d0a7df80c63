// What the dense and the sparse product both do with blocks of a matrix.
import { range } from "../../../graph/layout.js";
import type { LoopBody } from "../../../graph/steps.js";
import { advance } from "../emit/function-builder.js";
import type { FunctionBuilder, Pointer } from "../emit/function-builder.js";
import { emitLoop } from "../emit/loop.js";
import type { Access } from "../emit/loop.js";
import type { ModuleBuilder } from "../emit/module-builder.js";
import { LANES } from "../emit/vector-access.js";
import type { Lanes } from "../emit/vector-access.js";

/** Where a block of floats starts, and its strides in elements. */
type Place = readonly [Pointer, readonly number[]];

/** Emits a call to a loop over blocks of one shape: the reads, then the writes. */
export function callLoop(
  module: ModuleBuilder,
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
  const pointers = places.map(([pointer]) => pointer);
  module.call(fn, `block ${JSON.stringify([body, accesses])}`, pointers, (callee) =>
    emitLoop(callee, body, accesses, callee.parameters),
  );
}

/** The vectors that cover `columns` adjacent floats. */
export function vectorsAt(start: Pointer, columns: number): Lanes[] {
  return range(Math.ceil(columns / LANES)).map((vector) => ({
    pointer: advance(start, 4 * LANES * vector),
    dtype: "float32",
    stride: 1,
    count: Math.min(LANES, columns - LANES * vector),
  }));
}

export function inBytes(...strides: number[]): number[] {
  return strides.map((stride) => 4 * stride);
}

/**
 * Emits the sums of a tile. V8 would put all their loads first, and spill. It moves no work across the
 * branch that `fence` emits, which is never taken, because no address of a float is odd.
 */
export function withFences(
  fn: FunctionBuilder,
  body: (fence: (floats: Pointer) => void) => void,
): void {
  // V8 would drop a test that it has made already.
  let odd = -1;
  fn.emit("(block $never ");
  body(({ local }) =>
    fn.emit(`(br_if $never(i32.eq(local.get ${local})(i32.const ${(odd += 2)})))`),
  );
  fn.emit(")");
}
