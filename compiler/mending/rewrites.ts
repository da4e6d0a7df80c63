// Kernels whose gradients TF.js lacks or gets wrong, written with kernels whose gradients are right.
import { sizeOf } from "../../core/arrays.js";
import { tf } from "../tf.js";
import { planEinsum } from "../trace/kernels/einsum.js";
import { positiveAxis } from "../trace/kernels/lowering.js";
import { ACTIVATION_KERNELS } from "../trace/kernels/products.js";
import { runKernel, type Inputs, type Rewrite, type Rewrites } from "./rewrite.js";
import { WINDOW_REWRITES } from "./window-rewrites.js";

/** One of TF.js's fused kernels: `kernel`, then a bias and an activation. */
function unfused(kernel: string): Rewrite {
  return (
    { bias, preluActivationWeights: alpha, ...operands }: Partial<Inputs>,
    attrs: tf.FusedConv2DAttrs,
  ) => {
    // The tracer refuses these, and TF.js lines their bias up with the channels.
    if (attrs.dataFormat === "NCHW") return undefined;
    const sums = runKernel(kernel, operands, attrs);
    const x = bias ? sums.add(bias) : sums;
    const activation = ACTIVATION_KERNELS[attrs.activation];
    return runKernel(activation, activation === "Prelu" ? { x, alpha } : { x }, {
      alpha: attrs.leakyreluAlpha,
    });
  };
}

/** TF.js gives the result the first part's dtype, which would make integers of the floats. */
function ofFloats(kernel: string): Rewrite {
  return (parts: tf.Tensor[], attrs: object) => {
    const floats = parts.filter(({ dtype }) => dtype === "float32").length;
    if (floats === 0 || floats === parts.length) return undefined;
    return runKernel(
      kernel,
      parts.map((part) => part.cast("float32")),
      attrs,
    );
  };
}

/** In log₂(length) shifted passes. Unlike a quotient of products, its gradient bears zeros. */
function cumprod({ x }: Inputs, { axis: given, exclusive, reverse }: tf.CumprodAttrs): tf.Tensor {
  const axis = positiveAxis(given, x.rank);
  const length = x.shape[axis];
  const shift = (values: tf.Tensor, by: number): tf.Tensor => {
    const paddings = x.shape
      .map((): [number, number] => [0, 0])
      .with(axis, reverse ? [0, by] : [by, 0]);
    return values.pad(paddings, 1).slice(
      paddings.map(([, after]) => after),
      x.shape,
    );
  };
  let total = exclusive ? shift(x, 1) : x.clone();
  for (let by = 1; by < length; by *= 2) total = total.mul(shift(total, by));
  return total;
}

/** As one matrix product, by the tracer's plan. */
function einsum(operands: tf.Tensor[], { equation }: tf.EinsumAttrs): tf.Tensor {
  const shapes = operands.map(({ shape }) => shape);
  const { dims, batch, rows, depth, columns, axes } = planEinsum(equation, shapes);
  const lengths = (operand: number, letters: number[]): number[] =>
    letters.map((dim) => shapes[operand][dims[operand].indexOf(dim)]);
  const grouped = (operand: number, groups: number[][]): tf.Tensor => {
    const x = operands[operand] ?? tf.scalar(1, operands[0].dtype);
    const used = groups.flat().map((dim) => dims[operand].indexOf(dim));
    const unused = [...x.shape.keys()].filter((axis) => !used.includes(axis));
    const summed = unused.length > 0 ? x.sum(unused, true) : x;
    return summed
      .transpose([...used, ...unused])
      .reshape(groups.map((group) => sizeOf(lengths(operand, group))));
  };
  return tf
    .matMul(grouped(0, [batch, rows, depth]), grouped(1, [batch, depth, columns]))
    .reshape([...lengths(0, [...batch, ...rows]), ...lengths(1, columns)])
    .transpose(axes);
}

export const REWRITES: Rewrites = {
  ...WINDOW_REWRITES,
  _FusedMatMul: unfused("BatchMatMul"),
  FusedConv2D: unfused("Conv2D"),
  FusedDepthwiseConv2D: unfused("DepthwiseConv2dNative"),
  FusedBatchNorm({ x, mean, variance, scale, offset }: Inputs, attrs: tf.FusedBatchNormAttrs) {
    const gain = tf.div(scale ?? 1, variance.add(attrs.varianceEpsilon ?? 0.001).sqrt());
    return x
      .sub(mean)
      .mul(gain)
      .add(offset ?? 0);
  },
  Einsum: einsum,
  Concat: ofFloats("Concat"),
  Pack: ofFloats("Pack"),

  Cumprod: cumprod,
  Cumsum: ({ x }: Inputs, { axis, exclusive, reverse }: tf.CumsumAttrs) =>
    axis < 0 ? tf.cumsum(x, axis + x.rank, exclusive, reverse) : undefined,
  Prod({ x }: Inputs, { axis, keepDims }: tf.ProdAttrs) {
    const isFromEnd = [axis].flat().some((given) => given < 0);
    return isFromEnd ? tf.prod(x, tf.util.parseAxisParam(axis, x.shape), keepDims) : undefined;
  },
  UnsortedSegmentSum({ x, segmentIds }: Inputs, { numSegments }: tf.UnsortedSegmentSumAttrs) {
    if (segmentIds.rank === 1) return undefined;
    const rows = x.reshape([segmentIds.size, ...x.shape.slice(segmentIds.rank)]);
    return tf.unsortedSegmentSum(rows, segmentIds.flatten(), numSegments);
  },
  EluGrad: ({ dy, y }: Inputs) => dy.mul(y.minimum(0).add(1)),
};
