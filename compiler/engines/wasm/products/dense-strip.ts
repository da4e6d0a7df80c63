import { range } from "../../../graph/layout.js";
import { advance } from "../emit/function-builder.js";
import type { Code, FunctionBuilder, Pointer } from "../emit/function-builder.js";
import { load, store } from "../emit/vector-access.js";
import { multiplyAdd } from "../emit/vector-math.js";
import { inBytes, vectorsAt, withFences } from "./blocks.js";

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
  const inC = rows.map((row) => vectorsAt(advance(c, 4 * row * strip.cRow), columns));
  const sums = inC.map((vectors) =>
    vectors.map((lanes) =>
      fn.variable("v128", strip.accumulate ? load(fn, lanes) : fn.constant(0)),
    ),
  );
  const addProducts = (bRow: Pointer, aColumn: Pointer): void => {
    const fromB: Code[] = [];
    for (const row of rows) {
      const [element] = vectorsAt(advance(aColumn, 4 * row * strip.aRow), 1);
      const fromA = fn.keep(load(fn, element));
      vectorsAt(bRow, columns).forEach((lanes, vector) => {
        fromB[vector] ??= fn.keep(load(fn, lanes));
        const sum = sums[row][vector];
        fn.emit(`(local.set ${sum}${multiplyAdd(fromA, fromB[vector], `(local.get ${sum})`)})`);
      });
    }
  };

  const steps = inBytes(strip.bDepth, strip.aDepth);
  const unrolled = strip.depth >= 4 * UNROLL && rows.length > 1 ? UNROLL : 1;
  withFences(fn, (fence) => {
    fn.blocks(strip.depth, unrolled, [b, a], steps, ([bRow, aColumn], count) => {
      for (let k = 0; k < count; k++) {
        if (k > 0) fence(bRow);
        addProducts(advance(bRow, k * steps[0]), advance(aColumn, k * steps[1]));
      }
    });
  });
  for (const row of rows) {
    inC[row].forEach((lanes, vector) => store(fn, lanes, `(local.get ${sums[row][vector]})`));
  }
}
