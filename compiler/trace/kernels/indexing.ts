import { sizeOf } from "../../../core/arrays.js";
import type { tf } from "../../tf.js";
import { apply, counting, gather, reshape, scatter, transpose } from "../../graph/index.js";
import type { View } from "../../graph/index.js";
import { add, less, mul, select } from "./formulas.js";
import { positiveAxis, typed, type Lowerings } from "./lowering.js";

export const INDEXING_KERNELS: Lowerings = {
  OneHot({ indices }, { depth, onValue, offValue, dtype }: tf.OneHotAttrs) {
    const isOn = apply("equal", reshape(indices, [...indices.shape, 1]), counting(depth));
    return typed(onValue === 1 && offValue === 0 ? isOn : select(isOn, onValue, offValue), dtype);
  },

  GatherV2({ x, indices }, attrs: tf.GatherV2Attrs) {
    const axis = positiveAxis(attrs.axis, x.shape.length);
    const batchDims = positiveAxis(attrs.batchDims ?? 0, indices.shape.length);
    const batch = sizeOf(x.shape.slice(0, batchDims));
    const outer = sizeOf(x.shape.slice(batchDims, axis));
    const inner = sizeOf(x.shape.slice(axis + 1));
    const length = x.shape[axis];
    const picked = indices.shape.slice(batchDims);
    const count = sizeOf(picked);

    // Bring the gathered axis next to the batch, so that both number the rows of one table.
    const swap = [0, 2, 1, 3];
    const moved = transpose(reshape(x, [batch, outer, length, inner]), swap);
    const table = reshape(moved, [batch * length, outer * inner]);
    const rows = reshape(tableRows(reshape(indices, [batch, count]), length), [batch * count]);
    const gathered = transpose(reshape(gather(table, rows), [batch, count, outer, inner]), swap);
    return typed(reshape(gathered, x.shape.toSpliced(axis, 1, ...picked)), x.dtype);
  },

  UnsortedSegmentSum({ x, segmentIds }, { numSegments }: tf.UnsortedSegmentSumAttrs) {
    const count = sizeOf(segmentIds.shape);
    const inner = x.shape.slice(segmentIds.shape.length);
    const sums = scatter(
      reshape(x, [count, sizeOf(inner)]),
      reshape(segmentIds, [count]),
      numSegments,
    );
    return typed(reshape(sums, [numSegments, ...inner]), x.dtype);
  },
};

/** Each batch has `length` rows of the table. An index past them must not reach its neighbour's. */
function tableRows(indices: View, length: number): View {
  const [batch] = indices.shape;
  if (batch === 1) return indices;
  const firstRows = mul(reshape(counting(batch), [batch, 1]), length);
  return select(mul(less(-1, indices), less(indices, length)), add(indices, firstRows), -1);
}
