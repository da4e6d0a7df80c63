import type { Layout } from "../../graph/graph.js";
import type { Blocking, Target } from "../../kernels/target.js";

/** A block of B fits the second-level cache, and a strip of A the first. */
const BLOCK = { rows: 1020, depth: 256, columns: 256 };
/** Six rows by four vectors fill AVX-512's registers, and six by two AVX2's. */
const TILE = { rows: 6, mostRows: 12, mostVectors: 8, depth: 2 };
/** Packing B pays if its rows are far apart, and enough rows of A use them. */
const PACKING = { minStride: 128, minRows: 64 };
/** Lines this many floats apart all compete for one place in the first-level cache. */
const CLASHING_STRIDE = 1024;

export const AVX2 = x86(8, 16);
export const AVX512 = x86(16, 32);

function x86(lanes: number, registers: number): Target {
  const blocking = (a: Layout, b: Layout): Blocking => {
    const rows = a.shape[1];
    const columns = b.shape[2];
    const [, bDepth, bColumn] = b.strides;

    // A tile's sums share the registers with a row of B, an element of A and a mask.
    const free = registers - 2;
    const fitting = Math.min(free / (Math.min(rows, TILE.rows) + 1), TILE.mostVectors);
    const vectors = 2 ** Math.floor(Math.log2(fitting));
    const used = Math.min(vectors, Math.ceil(columns / lanes));
    const tileRows = Math.min(Math.floor(free / used) - 1, TILE.mostRows);
    return {
      tile: { rows: tileRows, depth: TILE.depth, columns: vectors * lanes },
      block: BLOCK,
      // AVX-512's tile does enough with each element of A to hide the wait for it.
      packsA: lanes < 16 && a.strides[2] % CLASHING_STRIDE === 0 && columns >= BLOCK.columns,
      packsB: bColumn !== 1 || (rows >= PACKING.minRows && Math.abs(bDepth) > PACKING.minStride),
    };
  };
  return {
    lanes,
    width: 16,
    speed: 5,
    skipsZeros: false,
    cutsTotals: true,
    chunk: 2 ** 17,
    blocking,
  };
}
