import { sizeOf } from "../../../core/arrays.js";
import { tf } from "../../tf.js";
import { apply, counting, pad, reduce, reshape, slice, type View } from "../../graph/index.js";
import { REDUCE_START, type ReduceOp } from "../../graph/scalar-ops.js";
import { div, select, sub } from "./formulas.js";
import { positiveAxis, typed, type Lowering, type Lowerings, type Value } from "./lowering.js";

function reduction(
  compute: (x: View, axes: number[]) => View,
  dtypeOf: (x: Value) => tf.DataType = (x) => x.dtype,
): Lowering {
  return ({ x }, attrs: Partial<tf.SumAttrs & tf.MaxAttrs>) => {
    const given = attrs.axis ?? attrs.reductionIndices;
    const axes = tf.util.parseAxisParam(given!, [...x.shape]);
    const reduced = compute(x, axes);
    const shape = reduced.shape.filter((_, axis) => attrs.keepDims || !axes.includes(axis));
    return typed(reshape(reduced, shape), dtypeOf(x));
  };
}

const over = (op: ReduceOp) => (x: View, axes: number[]) => reduce(op, x, axes);
const numeric = (x: Value): tf.DataType => tf.upcastType(x.dtype, "int32");

function mean(x: View, axes: number[]): View {
  return div(reduce("add", x, axes), sizeOf(axes.map((axis) => x.shape[axis])));
}

/** The first position of the extreme value. With a NaN it is the last position, so always valid. */
function positionOf(op: "max" | "min"): Lowering {
  const compute = (x: View, [axis]: number[]): View => {
    const length = x.shape[axis];
    const positions = reshape(counting(length), x.shape.map(() => 1).with(axis, length));
    const isExtreme = apply("equal", x, reduce(op, x, [axis]));
    return reduce("min", select(isExtreme, positions, length - 1), [axis]);
  };
  return reduction(compute, () => "int32");
}

/** A running sum or product, in log₂(length) shifted passes. */
function cumulative(op: "add" | "mul"): Lowering {
  return ({ x }, attrs: tf.CumsumAttrs) => {
    const axis = positiveAxis(attrs.axis ?? 0, x.shape.length);
    const length = x.shape[axis];
    const shift = (view: View, by: number): View => {
      const border = attrs.reverse ? [0, by] : [by, 0];
      const paddings = x.shape.map(() => [0, 0]).with(axis, border);
      return pad(slice(view, axis, border[1], length - by), paddings, REDUCE_START[op]);
    };
    let total = attrs.exclusive ? shift(x, 1) : x;
    for (let by = 1; by < length; by *= 2) total = apply(op, total, shift(total, by));
    return typed(total, numeric(x));
  };
}

export const REDUCTION_KERNELS: Lowerings = {
  Sum: reduction(over("add"), numeric),
  Prod: reduction(over("mul"), numeric),
  Max: reduction(over("max")),
  Min: reduction(over("min")),
  Any: reduction(over("max")),
  All: reduction(over("min")),
  Mean: reduction(mean, () => "float32"),
  ArgMax: positionOf("max"),
  ArgMin: positionOf("min"),
  Cumsum: cumulative("add"),
  Cumprod: cumulative("mul"),
  Softmax({ logits }) {
    const axes = [logits.shape.length - 1];
    const weights = apply("exp", sub(logits, reduce("max", logits, axes)));
    return typed(div(weights, reduce("add", weights, axes)), "float32");
  },
};
