// Batcher's bitonic network. Its comparisons do not depend on the data, so they are elementwise
// loops, which run across all rows at once.
import { sizeOf } from "../../../core/arrays.js";
import type { tf } from "../../tf.js";
import { apply, concat, pad, reshape } from "../../graph/build.js";
import { counting } from "../../graph/constants.js";
import type { View } from "../../graph/graph.js";
import { broadcast, slice, transpose } from "../../graph/layout.js";
import { less, select } from "./formulas.js";
import { typed, type Lowerings } from "./lowering.js";

/** Both are `[length, rows]`: each row of the input is a column here. */
interface Columns {
  readonly values: View;
  readonly indices: View;
}

/**
 * Pairs the two halves of each block of `size` elements, and puts the larger of each pair in the first
 * half. `mirrored` reads the second half backwards, which starts the merge of two sorted halves.
 */
function exchange({ values, indices }: Columns, size: number, mirrored: boolean): Columns {
  const [length, rows] = values.shape;
  const half = size / 2;
  const halves = (view: View): View[] => {
    const blocks = reshape(view, [length / size, size, rows]);
    const second = mirrored ? slice(blocks, 1, size - 1, half, -1) : slice(blocks, 1, half, half);
    return [slice(blocks, 1, 0, half), second];
  };
  const joined = (...parts: View[]): View => reshape(concat(parts, 1), values.shape);
  const [[a, b], [i, j]] = [halves(values), halves(indices)];
  const swaps = select(apply("equal", a, b), less(j, i), less(a, b));
  // The values do not depend on the indices, which therefore cost nothing unless they are used.
  return {
    values: joined(apply("max", a, b), apply("min", a, b)),
    indices: joined(select(swaps, j, i), select(swaps, i, j)),
  };
}

export const SORTING_KERNELS: Lowerings = {
  /** Largest first, and the earlier of equal elements first. A NaN makes all of its row's values NaN. */
  TopK({ x }, { k }: tf.TopKAttrs) {
    const outer = x.shape.slice(0, -1);
    const [rows, given] = [sizeOf(outer), x.shape.at(-1)!];
    const length = 2 ** Math.ceil(Math.log2(Math.max(given, 1)));
    const unpadded = transpose(reshape(x, [rows, given]), [1, 0]);
    let columns: Columns = {
      values: pad(unpadded, [[0, length - given]], -Infinity),
      indices: broadcast(reshape(counting(length), [length, 1]), [length, rows]),
    };
    for (let merged = 2; merged <= length; merged *= 2) {
      for (let size = merged; size >= 2; size /= 2) {
        columns = exchange(columns, size, size === merged);
      }
    }
    const top = (view: View): View =>
      reshape(transpose(slice(view, 0, 0, k), [1, 0]), [...outer, k]);
    // Only a NaN can bring the padding forward.
    const indices = apply("min", top(columns.indices), given - 1);
    return [typed(top(columns.values), x.dtype), typed(indices, "int32")];
  },
};
