import type { Layout } from "../../graph/graph.js";
import type { Blocking, Target } from "../../kernels/target.js";

/** Elements that fit half of a 32 KiB first-level cache. */
const FIRST_LEVEL = 4096;
/** A packed block of B fits the second-level cache, beside the rows of A and C that use it. */
const BLOCK = { rows: 512, depth: 256, columns: 128 };
/** With fewer rows, packing B costs more than it saves. */
const MIN_ROWS_TO_PACK = 16;
/** With so few columns, the same holds for A. */
const MAX_COLUMNS_UNPACKED = 32;

/** A saved run resumes exactly only while `width`, `speed`, `chunk` and `cutsTotals` stay as they are. */
export const WASM: Target = {
  lanes: 4,
  width: 4,
  speed: 1,
  skipsZeros: true,
  cutsTotals: false,
  chunk: 2 ** 18,
  blocking,
};

function blocking(a: Layout, b: Layout): Blocking {
  const [, rows, depth] = a.shape;
  const columns = b.shape[2];
  const [, aRow, aDepth] = a.strides;
  const [, bDepth, bColumn] = b.strides;

  const isNarrow =
    bColumn === 1 && [aRow, aDepth, bDepth].every((stride) => Math.abs(stride) <= FIRST_LEVEL / 64);
  const packsB = bColumn !== 1 || (!isNarrow && rows >= MIN_ROWS_TO_PACK);
  // One row uses each element of B once, and the prefetcher can follow only a few of B's rows.
  const unpackedDepth = rows === 1 && !isNarrow ? 8 : 64;
  const blockDepth = isNarrow || !packsB ? unpackedDepth : BLOCK.depth;
  const packsA =
    Math.abs(aDepth) * Math.min(depth, blockDepth) > FIRST_LEVEL && columns > MAX_COLUMNS_UNPACKED;
  // A 4×8 tile, with its operands, just fits the 16 vector registers. V8 spends an extra instruction
  // on each load from a transposed A, so a wide tile suits that.
  const isWide = aDepth !== 1 && !packsA && columns >= 16 && depth >= 16;
  const tileColumns = rows === 1 ? 32 : rows === 2 || isWide ? 16 : 8;
  return {
    tile: { rows: isWide ? 2 : 4, depth: 4, columns: tileColumns },
    block: { ...BLOCK, depth: blockDepth },
    packsA,
    packsB,
  };
}
