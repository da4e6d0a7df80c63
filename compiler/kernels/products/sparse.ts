import { COPY, fillWith, type LoopBody, type View } from "../../graph/index.js";
import { isSparse } from "../../graph/sparsity.js";
import type { FunctionBuilder } from "../function-builder.js";
import { addressOf } from "../ir.js";
import type { Access } from "../vector-access.js";
import { callLoop, inBytes } from "./blocks.js";
import { BLOCK, areaAt, emitListing, emitSums } from "./sparse-terms.js";

/** With less of any of these, listing A's terms and packing B cost more than the zeros save. */
const MIN = { rows: 32, depth: 32, columns: 64 };
/** Two of the three lengths must reach this too: a network of 64 units gains nothing. */
const LONG = 128;

/** Gives 0 if every element is finite, and NaN if not. */
const SUM_TIMES_ZERO: LoopBody = {
  terms: [{ read: 0 }, { constant: 0 }, { op: "mul", operands: [0, 1] }],
  results: [2],
  reduce: "add",
};

/** Whether the product of these `[batch, rows, columns]` views gains by skipping A's zeros. */
export function suitsSparse([a, b]: readonly View[]): boolean {
  const [, rows, depth] = a.shape;
  const columns = b.shape[2];
  const isLarge = rows >= MIN.rows && depth >= MIN.depth && columns >= MIN.columns;
  return (
    isLarge && [rows, depth, columns].filter((length) => length >= LONG).length >= 2 && isSparse(a)
  );
}

/**
 * Emits a product that skips the zeros of A, as a function of the addresses of A, B, C and the packing
 * area. It sums in order of depth, so it gives the dense product's result, but for the sign of a fused
 * sum that underflows. Where B is not finite, a zero makes NaN, and so none is skipped.
 */
export function emitSparseProduct(fn: FunctionBuilder, [a, b, c]: readonly Access[]): void {
  const [batch, rows, depth] = a.shape;
  const columns = b.shape[2];
  const [aBatch, aRow, aDepth] = a.strides;
  const [bBatch, bDepth, bColumn] = b.strides;
  const [cBatch, cRow] = c.strides;
  const width = evenBlock(columns, BLOCK.columns);
  const area = fn.parameters[3];
  const { panel, probe } = areaAt(area);

  fn.repeat(batch, fn.parameters.slice(0, 3), inBytes(aBatch, bBatch, cBatch), (matrix) => {
    callLoop(fn, SUM_TIMES_ZERO, [depth, columns], [matrix[1], [bDepth, bColumn]], [probe, [0, 0]]);
    fn.blocks(rows, evenBlock(rows, BLOCK.rows), matrix, inBytes(aRow, 0, cRow), (band, m) => {
      callLoop(fn, fillWith(0), [m, columns], [band[2], [cRow, 1]]);
      fn.blocks(
        depth,
        evenBlock(depth, BLOCK.depth),
        band,
        inBytes(aDepth, bDepth, 0),
        (slab, k) => {
          const listing = { rows: m, depth: k, aRow, aDepth, width };
          fn.call(`listing ${JSON.stringify(listing)}`, [slab[0], area].map(addressOf), (callee) =>
            emitListing(callee, listing),
          );
          fn.blocks(columns, width, slab.slice(1), inBytes(bColumn, 1), ([bBlock, cBlock], n) => {
            callLoop(fn, COPY, [k, n], [bBlock, [bDepth, bColumn]], [panel, [width, 1]]);
            const sums = { rows: m, columns: n, cRow };
            fn.call(`sums ${JSON.stringify(sums)}`, [cBlock, area].map(addressOf), (callee) =>
              emitSums(callee, sums),
            );
          });
        },
      );
    });
  });
}

/** A size of whole vectors, up to `most`, that cuts `length` into nearly equal blocks. */
function evenBlock(length: number, most: number): number {
  return 4 * Math.ceil(length / Math.ceil(length / most) / 4);
}
