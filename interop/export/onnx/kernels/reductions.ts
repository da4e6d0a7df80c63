import { EngineError } from "../../../../core/errors.js";
import { tf } from "../../../../compiler/tf.js";
import { positiveAxis } from "../../../../compiler/trace/kernels/lowering.js";
import type { Name, OnnxBuilder } from "../onnx-builder.js";
import { startsThenEnds } from "./shapes.js";
import { BEFORE_START, type Call, type Translation, type Translations } from "./translation.js";

type ReduceCall = Call<Partial<tf.SumAttrs & tf.MaxAttrs>>;

function axesOf({ attrs, shapes }: ReduceCall): number[] {
  return tf.util.parseAxisParam((attrs.axis ?? attrs.reductionIndices)!, [...shapes.x]);
}

function reduction(op: string): Translation {
  return (g, call: ReduceCall) => {
    const [axes, { x }] = [axesOf(call), call.inputs];
    const keepdims = call.attrs.keepDims ? 1 : 0;
    return axes.length === 0 ? x : g.op(op, [x, g.ints(axes)], { keepdims });
  };
}

function position(op: string): Translation {
  return (g, call: ReduceCall) =>
    g.cast(g.op(op, [call.inputs.x], { axis: axesOf(call)[0], keepdims: 0 }), "float32");
}

/** ONNX has no running product, so it is made in log₂(length) shifted passes. */
function cumprod(g: OnnxBuilder, { inputs, attrs, results: [shape] }: Call<tf.CumprodAttrs>): Name {
  const axis = positiveAxis(attrs.axis ?? 0, shape.length);
  const length = shape[axis];
  if (typeof length !== "number") {
    throw new EngineError("tf.cumprod runs along the batch, which ONNX cannot express.");
  }
  const shift = (x: Name, by: number): Name => {
    const paddings = shape.map(() => [0, 0]).with(axis, attrs.reverse ? [0, by] : [by, 0]);
    const padded = g.op("Pad", [x, g.ints(startsThenEnds(paddings)), 1]);
    return g.slice(padded, axis, attrs.reverse ? by : 0, attrs.reverse ? -BEFORE_START : length);
  };
  let total = attrs.exclusive ? shift(inputs.x, 1) : inputs.x;
  for (let by = 1; by < length; by *= 2) total = g.op("Mul", [total, shift(total, by)]);
  return total;
}

export const REDUCTIONS: Translations = {
  Sum: reduction("ReduceSum"),
  Prod: reduction("ReduceProd"),
  Max: reduction("ReduceMax"),
  Min: reduction("ReduceMin"),
  Any: reduction("ReduceMax"),
  All: reduction("ReduceMin"),
  Mean: reduction("ReduceMean"),
  ArgMax: position("ArgMax"),
  ArgMin: position("ArgMin"),
  Cumsum: (g, { inputs, attrs }: Call<tf.CumsumAttrs>) =>
    g.op("CumSum", [inputs.x, g.constant("int32", Int32Array.of(attrs.axis ?? 0), [])], {
      exclusive: attrs.exclusive ? 1 : 0,
      reverse: attrs.reverse ? 1 : 0,
    }),
  Cumprod: cumprod,
  Softmax: (g, { inputs }) => g.op("Softmax", [inputs.logits], { axis: -1 }),
};
