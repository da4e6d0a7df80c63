import { range } from "../../graph/layout.js";
import type { FunctionBuilder } from "../function-builder.js";
import { advance, constant, op, type Pointer, type Vector } from "../ir.js";
import { load, store } from "../vector-access.js";
import { floatAt, inBytes, vectorsAt } from "./blocks.js";

/** A few rows of C = A · B. Strides count elements; the columns of a tile of B are adjacent. */
export interface Strip {
  readonly rows: number;
  readonly columns: number;
  readonly depth: number;
  readonly tileColumns: number;
  /** Terms of each sum per pass of the inner loop. */
  readonly unroll: number;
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
  const inC = rows.map((row) => vectorsAt(fn, advance(c, 4 * row * strip.cRow), columns));
  const sums = inC.map((vectors) =>
    vectors.map((lanes) => fn.vector(strip.accumulate ? load(lanes) : constant(0))),
  );
  const addProducts = (bRow: Pointer, aColumn: Pointer): void => {
    const inB = vectorsAt(fn, bRow, columns);
    const fromB: Vector[] = [];
    for (const row of rows) {
      const fromA = fn.keep(load(floatAt(fn, advance(aColumn, 4 * row * strip.aRow))));
      sums[row].forEach((sum, vector) => {
        fromB[vector] ??= fn.keep(load(inB[vector]));
        fn.set(sum, op("multiplyAdd", fromA, fromB[vector], sum));
      });
    }
  };

  const steps = inBytes(strip.bDepth, strip.aDepth);
  const unrolled = strip.depth >= 4 * strip.unroll && rows.length > 1 ? strip.unroll : 1;
  const body = fn.block(() => {
    fn.blocks(strip.depth, unrolled, [b, a], steps, ([bRow, aColumn], count) => {
      for (let k = 0; k < count; k++) {
        if (k > 0) fn.emit({ kind: "fence", floats: bRow });
        addProducts(advance(bRow, k * steps[0]), advance(aColumn, k * steps[1]));
      }
    });
  });
  fn.emit({ kind: "fenced", body });
  for (const row of rows) inC[row].forEach((lanes, vector) => store(fn, lanes, sums[row][vector]));
}
