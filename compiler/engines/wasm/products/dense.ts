import { COPY, fillWith } from "../../../graph/steps.js";
import { advance } from "../emit/function-builder.js";
import type { FunctionBuilder, Pointer } from "../emit/function-builder.js";
import type { Access } from "../emit/loop.js";
import type { ModuleBuilder } from "../emit/module-builder.js";
import { callLoop, inBytes } from "./blocks.js";
import { emitStrip } from "./dense-strip.js";
import type { Strip } from "./dense-strip.js";

/** A 4×8 tile, with its operands, just fits the 16 vector registers. */
const TILE_ROWS = 4;
/** Elements that fit half of a 32 KiB first-level cache. */
const FIRST_LEVEL = 4096;
/** A packed block of B fits the second-level cache, beside the rows of A and C that use it. */
const BLOCK = { rows: 512, depth: 256, columns: 128 };
/** With fewer rows, packing B costs more than it saves. */
const MIN_ROWS_TO_PACK = 16;
/** With so few columns, the same holds for A. */
const MAX_COLUMNS_UNPACKED = 32;

const PACKED_B_BYTES = 4 * BLOCK.depth * BLOCK.columns;
/** Room for one packed block of B and one packed strip of A. */
export const DENSE_PACKING_BYTES = PACKED_B_BYTES + 4 * BLOCK.depth * TILE_ROWS;

/**
 * Emits a cache-blocked product, as a function of the addresses of A, B, C and the packing area.
 * Every element of C is summed in order of depth, whatever the blocking.
 */
export function emitDenseProduct(
  module: ModuleBuilder,
  fn: FunctionBuilder,
  [a, b, c]: readonly Access[],
): void {
  const [batch, rows, depth] = a.shape;
  const columns = b.shape[2];
  const [, aRow, aDepth] = a.strides;
  const [, bDepth, bColumn] = b.strides;
  const cRow = c.strides[1];

  const isNarrow =
    bColumn === 1 && [aRow, aDepth, bDepth].every((stride) => Math.abs(stride) <= FIRST_LEVEL / 64);
  const packsB = bColumn !== 1 || (!isNarrow && rows >= MIN_ROWS_TO_PACK);
  // One row uses each element of B once, and the prefetcher can follow only a few of B's rows.
  const unpackedDepth = rows === 1 && !isNarrow ? 8 : 64;
  const blockDepth = isNarrow || !packsB ? unpackedDepth : BLOCK.depth;
  const packsA =
    Math.abs(aDepth) * Math.min(depth, blockDepth) > FIRST_LEVEL && columns > MAX_COLUMNS_UNPACKED;
  // V8 spends an extra instruction on each load from a transposed A, so a wide tile suits it.
  const isWide = aDepth !== 1 && !packsA && columns >= 16 && depth >= 16;
  const tileRows = isWide ? 2 : TILE_ROWS;
  const tileColumns = rows === 1 ? 32 : rows === 2 || isWide ? 16 : 8;
  const accumulate = depth > blockDepth;

  const packedB = fn.parameters[3];
  const packedA = advance(packedB, PACKED_B_BYTES);

  /** Lays a block of B out tile by tile, so that a strip reads it front to back. */
  const packB = (from: Pointer, k: number, n: number): void => {
    const steps = [4 * bColumn, 4 * k];
    fn.blocks(n, tileColumns, [from, packedB], steps, ([source, target], width) => {
      callLoop(
        module,
        fn,
        COPY,
        [k, width],
        [source, [bDepth, bColumn]],
        [target, [tileColumns, 1]],
      );
    });
  };

  const block = (
    [aBlock, bBlock, cBlock]: readonly Pointer[],
    m: number,
    k: number,
    n: number,
  ): void => {
    if (packsB) packB(bBlock, k, n);
    fn.blocks(m, tileRows, [aBlock, cBlock], [4 * aRow, 4 * cRow], ([aStrip, cStrip], height) => {
      if (packsA)
        callLoop(module, fn, COPY, [k, height], [aStrip, [aDepth, aRow]], [packedA, [height, 1]]);
      const strip: Strip = {
        rows: height,
        columns: n,
        depth: k,
        tileColumns,
        ...(packsA ? { aRow: 1, aDepth: height } : { aRow, aDepth }),
        ...(packsB ? { bDepth: tileColumns, bColumn: k } : { bDepth, bColumn }),
        cRow,
        accumulate,
      };
      const pointers = [packsA ? packedA : aStrip, packsB ? packedB : bBlock, cStrip];
      module.call(fn, `strip ${JSON.stringify(strip)}`, pointers, (callee) =>
        emitStrip(callee, strip),
      );
    });
  };

  const matrices = fn.parameters.slice(0, 3);
  fn.repeat(batch, matrices, inBytes(a.strides[0], b.strides[0], c.strides[0]), (matrix) => {
    fn.blocks(rows, BLOCK.rows, matrix, inBytes(aRow, 0, cRow), (band, m) => {
      if (accumulate) callLoop(module, fn, fillWith(0), [m, columns], [band[2], [cRow, 1]]);
      fn.blocks(depth, blockDepth, band, inBytes(aDepth, bDepth, 0), (slab, k) => {
        fn.blocks(columns, BLOCK.columns, slab, inBytes(0, bColumn, 1), (pointers, n) =>
          block(pointers, m, k, n),
        );
      });
    });
  });
}
