import type { Layout } from "../graph/graph.js";

/** How a matrix product is cut up. None of it changes the result. */
export interface Blocking {
  /** The part of C that is summed in registers, and the terms that one pass of its loop adds. */
  readonly tile: Readonly<Record<"rows" | "depth" | "columns", number>>;
  /** The parts of the factors that stay in the caches. */
  readonly block: Readonly<Record<"rows" | "depth" | "columns", number>>;
  /** Whether to copy a strip of A, and a block of B, into the order in which tiles read them. */
  readonly packsA: boolean;
  readonly packsB: boolean;
}

/** What the kernels must know of the machine that they are written for. */
export interface Target {
  /** The floats in a vector. */
  readonly lanes: number;
  /**
   * The lanes that a sum is planned for, a multiple of `lanes`. Targets that differ only in `lanes`
   * and `blocking` add in the same order, and so give the same bits.
   */
  readonly width: number;
  /** Roughly how many times faster than WebAssembly it computes. It decides where steps are cut. */
  readonly speed: number;
  /** Whether large products gain by skipping the zeros after a ReLU. */
  readonly skipsZeros: boolean;
  /** The floats of a convolution's windows that stay in the cache between their copy and their product. */
  readonly chunk: number;
  /** Whether a sum over all the weights is cut into pieces, which changes how it rounds. */
  readonly cutsTotals: boolean;
  /** For the product of these `[batch, rows, columns]` views. */
  blocking(a: Layout, b: Layout): Blocking;
}
