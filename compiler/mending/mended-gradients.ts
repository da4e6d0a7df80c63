// Gradients that TF.js lacks or gets wrong. Where it had a right answer, they give the same one.
import { sizeOf } from "../../core/arrays.js";
import { tf } from "../tf.js";
import { positiveAxis } from "../trace/kernels/lowering.js";
import { gradient } from "./gradient.js";
import { runKernel } from "./rewrite.js";
import { WINDOW_GRADIENTS } from "./window-gradients.js";

/** Sums over the axes along which `operand` was repeated. */
function unbroadcast(repeated: tf.Tensor, operand: tf.Tensor): tf.Tensor {
  const axes = tf.broadcast_util.getReductionAxes(operand.shape, repeated.shape);
  return (axes.length > 0 ? repeated.sum(axes) : repeated).reshape(operand.shape);
}

/** TF.js's gradient, which forgets that an operand may have been broadcast. */
function broadcasting(kernel: string): tf.GradConfig {
  const { inputsToSave: names = [], gradFunc } = tf.getGradient(kernel);
  return gradient(kernel, names, (dy, operands, attrs: tf.NamedAttrMap) => {
    const repeated = gradFunc(dy, operands, attrs);
    return Object.fromEntries(
      names.map((name, i) => [name, () => unbroadcast(repeated[name](), operands[i])]),
    );
  });
}

/** Tied elements share the gradient equally. */
function extreme(kernel: string): tf.GradConfig {
  const config = gradient(kernel, ["x"], (dy, [x, y], attrs: tf.MinAttrs & tf.MaxAttrs) => ({
    x() {
      const axes = tf.util.parseAxisParam(attrs.axis ?? attrs.reductionIndices, x.shape);
      const kept = x.shape.map((length, axis) => (axes.includes(axis) ? 1 : length));
      const isExtreme = x.equal(y.reshape(kept)).cast("float32");
      return dy.reshape(kept).div(isExtreme.sum(axes, true)).mul(isExtreme);
    },
  }));
  return { ...config, outputsToSave: [true] };
}

/** Resizing multiplies each axis by a matrix, which is what it makes of the identity. */
function resizing(kernel: string): tf.GradConfig {
  return gradient(kernel, ["images"], (dy, [images], attrs: object) => {
    const matrix = (axis: number): tf.Tensor => {
      const [from, to] = [images.shape[axis], dy.shape[axis]];
      const identity = tf.eye(from).reshape([1, from, 1, from]);
      return runKernel(kernel, { images: identity }, { ...attrs, size: [to, 1] }).reshape([
        to,
        from,
      ]);
    };
    const byRows = (): tf.Tensor => tf.einsum("bHWc,Hh->bhWc", dy, matrix(1));
    return { images: () => tf.einsum("bhWc,Ww->bhwc", byRows(), matrix(2)) };
  });
}

/** These only pick elements, so running them on the elements' numbers shows where each one goes. */
function picking(kernel: string): tf.GradConfig {
  return gradient(kernel, ["x"], (dy, [x], attrs: object) => ({
    x() {
      const numbers = tf.range(0, x.size, 1, "int32").reshape(x.shape);
      const sources = runKernel(kernel, { x: numbers }, attrs);
      return tf.unsortedSegmentSum(dy.flatten(), sources.flatten(), x.size).reshape(x.shape);
    },
  }));
}

/** Sums `dy` into the rows of one table, which the batch and the gathered axis number together. */
function ungather(
  dy: tf.Tensor,
  x: tf.Tensor,
  indices: tf.Tensor,
  attrs: tf.GatherV2Attrs,
): tf.Tensor {
  const axis = positiveAxis(attrs.axis, x.rank);
  const batchDims = positiveAxis(attrs.batchDims ?? 0, indices.rank);
  const spans = [
    x.shape.slice(0, batchDims),
    x.shape.slice(batchDims, axis),
    x.shape.slice(axis + 1),
  ];
  const [batch, outer, inner] = spans.map(sizeOf);
  const [length, count] = [x.shape[axis], sizeOf(indices.shape.slice(batchDims))];

  let rows = indices.reshape([batch, count]);
  if (batch > 1) {
    const firstRows = tf.range(0, batch * length, length, "int32").reshape([batch, 1]);
    const isInRange = rows.greaterEqual(0).logicalAnd(rows.less(length));
    rows = tf.where(isInRange, rows.add(firstRows), tf.scalar(-1, "int32"));
  }
  const swap = [0, 2, 1, 3];
  const values = dy
    .reshape([batch, outer, count, inner])
    .transpose(swap)
    .reshape([batch * count, outer * inner]);
  const table = tf.unsortedSegmentSum(values, rows.flatten(), batch * length);
  return table.reshape([batch, length, outer, inner]).transpose(swap).reshape(x.shape);
}

/** Sums the repeats, one axis at a time. */
function untile(dy: tf.Tensor, reps: readonly number[], shape: number[]): tf.Tensor {
  const fold = (total: tf.Tensor, times: number, axis: number): tf.Tensor => {
    if (times === 1) return total;
    const rest = sizeOf([shape[axis], ...dy.shape.slice(axis + 1)]);
    return total.reshape([sizeOf(shape.slice(0, axis)), times, rest]).sum(1);
  };
  return reps.reduce(fold, dy).reshape(shape);
}

/** The values are a gather by the indices. */
function topK(): tf.GradConfig {
  const config = gradient("TopK", ["x"], (dys, [x, indices]) => ({
    x: () => ungather([dys].flat()[0], x, indices, { axis: -1, batchDims: x.rank - 1 }),
  }));
  return { ...config, outputsToSave: [false, true] };
}

function power(): tf.GradConfig {
  const original = tf.getGradient("Pow");
  const gradFunc: tf.GradConfig["gradFunc"] = (dy, [a, b, y], attrs) => ({
    ...original.gradFunc(dy, [a, b, y], attrs),
    a() {
      const slope = tf.where(a.equal(0).logicalAnd(b.less(1)), 0, b.mul(a.pow(b.sub(1))));
      return unbroadcast((dy as tf.Tensor).mul(slope), a);
    },
  });
  return { ...original, gradFunc };
}

export const MENDED_GRADIENTS: readonly tf.GradConfig[] = [
  ...WINDOW_GRADIENTS,
  ...["Maximum", "Minimum", "SquaredDifference", "Prelu", "BatchMatMul"].map(broadcasting),
  ...["Max", "Min"].map(extreme),
  ...["ResizeBilinear", "ResizeNearestNeighbor"].map(resizing),
  ...["StridedSlice", "MirrorPad"].map(picking),

  // An infinite slope at zero would make NaN of a zero gradient, as in sqrt(relu(x)) or a norm.
  gradient("Sqrt", ["x"], (dy, [x]) => ({
    x() {
      // The branch that is not taken must be finite too, for the gradient of this gradient.
      const isPositive = x.greater(0);
      return tf.where(isPositive, dy.div(tf.where(isPositive, x, 1).sqrt().mul(2)), 0);
    },
  })),
  power(),
  topK(),

  gradient("Cumsum", [], (dy, _, { axis, exclusive, reverse }: tf.CumsumAttrs) => ({
    x: () => tf.cumsum(dy, axis, exclusive, !reverse),
  })),
  gradient("Tile", ["x"], (dy, [x], { reps }: tf.TileAttrs) => ({
    x: () => untile(dy, reps, x.shape),
  })),
  gradient("GatherV2", ["x", "indices"], (dy, [x, indices], attrs: tf.GatherV2Attrs) => ({
    x: () => ungather(dy, x, indices, attrs),
  })),
  gradient("UnsortedSegmentSum", ["segmentIds"], (dy, [ids]) => ({ x: () => tf.gather(dy, ids) })),

  // For a single piece, TF.js passes its gradient in place of a list.
  gradient("SplitV", [], (pieces, _, { axis }: tf.SplitVAttrs) => ({
    x: () => tf.concat([pieces].flat(), axis),
  })),
  gradient("Unpack", [], (pieces, _, { axis }: tf.UnpackAttrs) => ({
    value: () => tf.stack([pieces].flat(), axis),
  })),
];
