import { COPY } from "../../graph/steps.js";
import type { FunctionBuilder } from "../function-builder.js";
import { addressOf, advance, type Pointer } from "../ir.js";
import type { Access } from "../vector-access.js";
import { callLoop, inBytes } from "./blocks.js";
import { emitStrip, type Strip } from "./dense-strip.js";

/** The most floats that a target may pack: of a block of B, in whole tiles, and of a strip of A. */
export const MAX_PACKED = { b: 256 * 256, a: 4096 };
export const DENSE_PACKING_BYTES = 4 * (MAX_PACKED.b + MAX_PACKED.a);

/**
 * Emits a cache-blocked product, as a function of the addresses of A, B, C and the packing area.
 * Every element of C is summed in order of depth, whatever the blocking.
 */
export function emitDenseProduct(fn: FunctionBuilder, [a, b, c]: readonly Access[]): void {
  const [batch, rows, depth] = a.shape;
  const columns = b.shape[2];
  const [, aRow, aDepth] = a.strides;
  const [, bDepth, bColumn] = b.strides;
  const cRow = c.strides[1];
  const { tile, block, packsA, packsB } = fn.target.blocking(a, b);

  const packedB = fn.parameters[3];
  const packedA = advance(packedB, 4 * MAX_PACKED.b);

  /** Lays a block of B out tile by tile, so that a strip reads it front to back. */
  const packB = (from: Pointer, k: number, n: number): void => {
    fn.blocks(n, tile.columns, [from, packedB], inBytes(bColumn, k), ([source, target], width) => {
      callLoop(fn, COPY, [k, width], [source, [bDepth, bColumn]], [target, [tile.columns, 1]]);
    });
  };

  const addSlab = (slab: readonly Pointer[], m: number, k: number, accumulate: boolean): void => {
    fn.blocks(
      columns,
      block.columns,
      slab,
      inBytes(0, bColumn, 1),
      ([aBlock, bBlock, cBlock], n) => {
        if (packsB) packB(bBlock, k, n);
        fn.blocks(
          m,
          tile.rows,
          [aBlock, cBlock],
          inBytes(aRow, cRow),
          ([aStrip, cStrip], height) => {
            if (packsA)
              callLoop(fn, COPY, [k, height], [aStrip, [aDepth, aRow]], [packedA, [height, 1]]);
            const strip: Strip = {
              rows: height,
              columns: n,
              depth: k,
              tileColumns: tile.columns,
              unroll: tile.depth,
              ...(packsA ? { aRow: 1, aDepth: height } : { aRow, aDepth }),
              ...(packsB ? { bDepth: tile.columns, bColumn: k } : { bDepth, bColumn }),
              cRow,
              accumulate,
            };
            const pointers = [packsA ? packedA : aStrip, packsB ? packedB : bBlock, cStrip];
            fn.call(`strip ${JSON.stringify(strip)}`, pointers.map(addressOf), (callee) =>
              emitStrip(callee, strip),
            );
          },
        );
      },
    );
  };

  const matrices = fn.parameters.slice(0, 3);
  const depthSteps = inBytes(aDepth, bDepth, 0);
  // The first slab replaces C, so it takes what the whole ones leave over.
  const first = depth % block.depth || block.depth;
  fn.repeat(batch, matrices, inBytes(a.strides[0], b.strides[0], c.strides[0]), (matrix) => {
    fn.blocks(rows, block.rows, matrix, inBytes(aRow, 0, cRow), (band, m) => {
      addSlab(band, m, first, false);
      const rest = band.map((pointer, i) => advance(pointer, first * depthSteps[i]));
      fn.blocks(depth - first, block.depth, rest, depthSteps, (slab, k) =>
        addSlab(slab, m, k, true),
      );
    });
  });
}
