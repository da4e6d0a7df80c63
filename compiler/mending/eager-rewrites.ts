// Where TF.js's own kernels would compute something other than the compiled engines do.
import { sameShape, sizeOf } from "../../core/arrays.js";
import { tf } from "../tf.js";
import { positiveAxis } from "../trace/kernels/lowering.js";
import { geometry } from "../trace/kernels/pooling.js";
import { stridedSliceInfo } from "../trace/kernels/shapes.js";
import { paddings } from "../trace/kernels/windows.js";
import { runKernel, type Inputs, type Rewrite, type Rewrites } from "./rewrite.js";

/** The cpu kernels skip a 1×1 pooling that keeps the shape, though padding may have moved it. */
function pooling(kernel: string, ofNoPixel: number): Rewrite {
  return ({ x }: Inputs, attrs: tf.MaxPoolAttrs) => {
    const g = geometry(x, attrs);
    if (g.filterHeight * g.filterWidth > 1 || typeof attrs.pad === "string") return undefined;
    const padded = x.pad(paddings(g) as [number, number][], ofNoPixel);
    return runKernel(kernel, { x: padded }, { ...attrs, pad: "valid" }).slice(0, g.outShape);
  };
}

export const EAGER_REWRITES: Rewrites = {
  MaxPool: pooling("MaxPool", -Infinity),
  AvgPool: pooling("AvgPool", NaN),

  // The cpu kernel repeats a batch of matrices as a whole, whichever of its axes is broadcast.
  BatchMatMul({ a, b }: Inputs, attrs: object) {
    const [left, right] = [a, b].map(({ shape }) => shape.slice(0, -2));
    if (sameShape(left, right) || sizeOf(left) === 1 || sizeOf(right) === 1) return undefined;
    const batch = tf.broadcast_util.assertAndGetBroadcastShape(left, right);
    const spread = (x: tf.Tensor): tf.Tensor => x.broadcastTo([...batch, ...x.shape.slice(-2)]);
    return runKernel("BatchMatMul", { a: spread(a), b: spread(b) }, attrs);
  },

  // The cpu kernel loses count of the axes when a mask adds or drops one.
  StridedSlice({ x }: Inputs, attrs: tf.StridedSliceAttrs) {
    if (!attrs.shrinkAxisMask && !attrs.newAxisMask) return undefined;
    const { begin, end, strides, finalShape } = stridedSliceInfo(x.shape, attrs);
    const ends = end.map((at, axis) => (at < 0 ? -1 - x.shape[axis] : at));
    return tf.stridedSlice(x, begin, ends, strides).reshape(finalShape);
  },

  // The cpu kernel keeps equal infinities in order only when it sorts the whole row.
  TopK({ x }: Inputs, { k, sorted }: tf.TopKAttrs) {
    const length = x.shape.at(-1)!;
    if (sorted && k === length) return undefined;
    const { values, indices } = tf.topk(x, length);
    return [values, indices].map((all) => all.slice(0, x.shape.with(-1, k)));
  },

  // An index out of range gives zeros, as net.embedding promises.
  GatherV2({ x, indices }: Inputs, attrs: tf.GatherV2Attrs) {
    const axis = positiveAxis(attrs.axis, x.rank);
    const length = x.shape[axis];
    const isInRange = (index: number): boolean => index >= 0 && index < length;
    const given = Array.from(indices.dataSync());
    if (given.every(isInRange)) return undefined;
    const padded = tf.concat([x, tf.zeros(x.shape.with(axis, 1), x.dtype)], axis);
    const safe = tf.tensor(
      given.map((index) => (isInRange(index) ? index : length)),
      indices.shape,
      "int32",
    );
    return runKernel("GatherV2", { x: padded, indices: safe }, attrs);
  },
};
