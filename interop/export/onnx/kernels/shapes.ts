import { tf } from "../../../../compiler/tf.js";
import { range } from "../../../../compiler/graph/layout.js";
import type { Size } from "../../../../compiler/portable/portable-graph.js";
import { positiveAxis } from "../../../../compiler/trace/kernels/lowering.js";
import { shapeOnly, stridedSliceInfo } from "../../../../compiler/trace/kernels/shapes.js";
import type { Name, OnnxBuilder } from "../onnx-builder.js";
import { BEFORE_START, type Call, type Sample, type Translations } from "./translation.js";

/** 0, 1, 2, … as floats. */
export function counting(g: OnnxBuilder, length: Size): Name {
  return typeof length === "number"
    ? g.floats(range(length))
    : g.op("Range", [0, g.scalar(length), 1]);
}

function reversed(g: OnnxBuilder, x: Name, axis: number): Name {
  return g.slice(x, axis, -1, BEFORE_START, -1);
}

export const SHAPES: Translations = {
  Fill(g, call: Call<tf.FillAttrs>) {
    const [value] = call.sizes(({ attrs }) => [Number(attrs.value)]);
    return g.expand(g.scalar(value), call.results[0]);
  },
  ZerosLike: (g, { results }) => g.expand(0, results[0]),
  OnesLike: (g, { results }) => g.expand(1, results[0]),
  Range(g, call: Call<tf.RangeAttrs>) {
    // TF.js counts down when the step is left at 1.
    const [start, step] = call
      .sizes(({ attrs: a }) => [a.start, a.stop < a.start && a.step === 1 ? -1 : a.step])
      .map((size) => g.scalar(size));
    return g.op("Add", [start, g.op("Mul", [counting(g, call.results[0][0]), step])]);
  },
  LinSpace(g, call: Call<tf.LinSpaceAttrs>) {
    const [start, stop, gaps] = call
      .sizes(({ attrs }) => [attrs.start, attrs.stop, attrs.num - 1])
      .map((size) => g.scalar(size));
    const step = g.op("Div", [g.op("Sub", [stop, start]), g.op("Max", [gaps, 1])]);
    return g.op("Add", [start, g.op("Mul", [counting(g, call.results[0][0]), step])]);
  },

  Reshape: (g, { inputs, results }) => g.reshape(inputs.x, results[0]),
  ExpandDims: (g, { inputs, results }) => g.reshape(inputs.input, results[0]),
  Transpose: (g, { inputs, attrs }: Call<tf.TransposeAttrs>) => g.transpose(inputs.x, attrs.perm),
  Reverse: (g, { inputs, attrs, shapes }: Call<tf.ReverseAttrs>) =>
    tf.util
      .parseAxisParam(attrs.dims, [...shapes.x])
      .reduce((x, axis) => reversed(g, x, axis), inputs.x),
  Tile: (g, call: Call<tf.TileAttrs>) =>
    g.op("Tile", [call.inputs.x, g.ints(call.sizes(({ attrs }) => attrs.reps))]),

  Slice(g, call: Call<tf.SliceAttrs>) {
    const bounds = ({ attrs, shapes }: Sample<tf.SliceAttrs>): number[][] => {
      const x = shapeOnly({ shape: shapes.x });
      const [begin, size] = tf.slice_util.parseSliceParams(x, attrs.begin, attrs.size);
      return [begin, begin.map((start, axis) => start + size[axis])];
    };
    const lists = [0, 1].map((i) => g.ints(call.sizes((sample) => bounds(sample)[i])));
    return g.op("Slice", [call.inputs.x, ...lists]);
  },
  StridedSlice(g, call: Call<tf.StridedSliceAttrs>) {
    const bounds = ({ attrs, shapes }: Sample<tf.StridedSliceAttrs>): number[][] => {
      const { begin, end, strides } = stridedSliceInfo(shapes.x, attrs);
      return [begin, end.map((at) => (at < 0 ? BEFORE_START : at)), range(begin.length), strides];
    };
    const lists = range(4).map((i) => g.ints(call.sizes((sample) => bounds(sample)[i])));
    return g.reshape(g.op("Slice", [call.inputs.x, ...lists]), call.results[0]);
  },
  SplitV(g, { inputs, attrs, results }: Call<tf.SplitVAttrs>) {
    const axis = positiveAxis(attrs.axis, results[0].length);
    const lengths = g.ints(results.map((shape) => shape[axis]));
    return g.ops("Split", [inputs.x, lengths], { axis }, results.length);
  },
  Unpack: (g, { inputs, attrs: { axis }, results }: Call<tf.UnpackAttrs>) =>
    g
      .ops("Split", [inputs.value], { axis, num_outputs: results.length }, results.length)
      .map((piece) => g.op("Squeeze", [piece, g.ints([axis])])),

  Concat: (g, { inputs, attrs: { axis } }: Call<tf.ConcatAttrs>) =>
    g.op("Concat", Object.values(inputs), { axis }),
  Pack(g, { inputs, attrs: { axis } }: Call<tf.PackAttrs>) {
    const parts = Object.values(inputs).map((part) => g.unsqueeze(part, [axis]));
    return g.op("Concat", parts, { axis });
  },
  MirrorPad(g, { inputs, attrs }: Call<tf.MirrorPadAttrs>) {
    const skip = attrs.mode === "reflect" ? 1 : 0;
    return attrs.paddings.reduce((x, [before, after], axis) => {
      const mirror = reversed(g, x, axis);
      const head = g.slice(mirror, axis, -before - skip, skip ? -1 : -BEFORE_START);
      const tail = g.slice(mirror, axis, skip, skip + after);
      return g.op("Concat", [...(before ? [head] : []), x, ...(after ? [tail] : [])], { axis });
    }, inputs.x);
  },
  PadV2(g, call: Call<tf.PadV2Attrs>) {
    const pads = call.sizes(({ attrs }) => startsThenEnds(attrs.paddings));
    return padded(g, call.inputs.x, pads, call.attrs.constantValue);
  },
};

/** ONNX's order for paddings, from `[before, after]` for each axis. */
export function startsThenEnds(paddings: readonly (readonly number[])[]): number[] {
  return [0, 1].flatMap((side) => paddings.map((pair) => pair[side]));
}

/** `x` surrounded with `value`. `pads` are in ONNX's order. */
export function padded(g: OnnxBuilder, x: Name, pads: readonly Size[], value: number): Name {
  // onnxruntime merges zeros around an image into a pooling that follows, though a maximum then
  // ignores them, and then refuses padding as large as the window. It leaves −0 alone.
  const isImage = pads.length === 8;
  return g.op("Pad", [x, g.ints(pads), isImage && value === 0 ? -0 : value]);
}
