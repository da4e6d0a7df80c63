import { range } from "../../../graph/layout.js";
import { advance } from "./function-builder.js";
import type { Code, FunctionBuilder, Pointer } from "./function-builder.js";
import { LANES, load, store } from "./vector-access.js";
import type { Lanes } from "./vector-access.js";
import { multiplyAdd } from "./vector-math.js";

/** Terms of each sum per pass of the inner loop. */
const UNROLL = 4;

/** A few rows of C = A · B. Strides count elements; the columns of a tile of B are adjacent. */
export interface Strip {
  readonly rows: number;
  readonly columns: number;
  readonly depth: number;
  readonly tileColumns: number;
  readonly aRow: number;
  readonly aDepth: number;
  readonly bDepth: number;
  /** From one tile of B to the next, divided by `tileColumns`. */
  readonly bColumn: number;
  readonly cRow: number;
  /** Whether to add to C, rather than replace it. */
  readonly accumulate: boolean;
}

/** Emits a function of the addresses of A, B and C, which holds each tile of C in registers. */
export function emitStrip(fn: FunctionBuilder, strip: Strip): void {
  const steps = [0, 4 * strip.bColumn, 4];
  fn.blocks(strip.columns, strip.tileColumns, fn.parameters, steps, (pointers, columns) => {
    emitTile(fn, strip, pointers, columns);
  });
}

function emitTile(
  fn: FunctionBuilder,
  strip: Strip,
  [a, b, c]: readonly Pointer[],
  columns: number,
): void {
  const rows = range(strip.rows);
  const vectors = range(Math.ceil(columns / LANES));
  const lanes = (pointer: Pointer, vector: number): Lanes => ({
    pointer: advance(pointer, 4 * LANES * vector),
    dtype: "float32",
    stride: 1,
    count: Math.min(LANES, columns - LANES * vector),
  });
  const inC = (row: number, vector: number): Lanes =>
    lanes(advance(c, 4 * row * strip.cRow), vector);
  const start = (row: number, vector: number): Code =>
    strip.accumulate ? load(fn, inC(row, vector)) : fn.constant(0);

  const sums = rows.map((row) => vectors.map((vector) => fn.variable("v128", start(row, vector))));
  const addProducts = (bRow: Pointer, aColumn: Pointer): void => {
    const fromB: Code[] = [];
    for (const row of rows) {
      const element = { ...lanes(advance(aColumn, 4 * row * strip.aRow), 0), stride: 0 };
      const fromA = fn.keep(load(fn, element));
      for (const vector of vectors) {
        fromB[vector] ??= fn.keep(load(fn, lanes(bRow, vector)));
        const sum = sums[row][vector];
        fn.emit(`(local.set ${sum}${multiplyAdd(fromA, fromB[vector], `(local.get ${sum})`)})`);
      }
    }
  };

  const steps = [4 * strip.bDepth, 4 * strip.aDepth];
  const unrolled = strip.depth >= 4 * UNROLL && rows.length > 1 ? UNROLL : 1;
  fn.emit("(block $never ");
  fn.blocks(strip.depth, unrolled, [b, a], steps, ([bRow, aColumn], count) => {
    for (let k = 0; k < count; k++) {
      // V8 would put all the loads first, and spill. A branch keeps it from moving work across, and
      // this one is never taken, because no address of a float is odd.
      if (k > 0) fn.emit(`(br_if $never(i32.eq(local.get ${bRow.local})(i32.const ${2 * k - 1})))`);
      addProducts(advance(bRow, k * steps[0]), advance(aColumn, k * steps[1]));
    }
  });
  fn.emit(")");
  for (const row of rows) {
    for (const vector of vectors) store(fn, inC(row, vector), `(local.get ${sums[row][vector]})`);
  }
}
