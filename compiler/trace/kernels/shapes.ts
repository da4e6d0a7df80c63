import { EngineError, sizeOf } from "../../../core/index.js";
import { tf } from "../../tf.js";
import { concat, pad, reshape } from "../../graph/build.js";
import { constant, filled } from "../../graph/constants.js";
import type { View } from "../../graph/graph.js";
import { broadcast, range, slice, transpose } from "../../graph/layout.js";
import { commonDtype, positiveAxis, typed, type Lowerings, type Value } from "./lowering.js";

function withShape(x: Value, shape: readonly number[]): Value {
  return typed(reshape(x, shape), x.dtype);
}

function expand(x: Value, axis: number): Value {
  return withShape(x, x.shape.toSpliced(positiveAxis(axis, x.shape.length + 1), 0, 1));
}

function join(parts: Value[], axis: number): Value {
  const shapes = parts.map((part) => [...part.shape]);
  const along = positiveAxis(axis, shapes[0].length);
  tf.backend_util.assertParamsConsistent(shapes, along);
  return typed(concat(parts, along), commonDtype(parts));
}

/** TF.js's shape helpers ask for a tensor, but read only its shape. */
export function shapeOnly(x: Pick<View, "shape">): tf.Tensor {
  return { shape: [...x.shape], rank: x.shape.length } as tf.Tensor;
}

export function stridedSliceInfo(
  shape: readonly number[],
  a: tf.StridedSliceAttrs,
): ReturnType<typeof tf.slice_util.sliceInfo> {
  const masks = [a.beginMask, a.endMask, a.ellipsisMask, a.newAxisMask, a.shrinkAxisMask] as const;
  return tf.slice_util.sliceInfo([...shape], a.begin, a.end, a.strides, ...masks);
}

const MAX_PIECES = 2 ** 16;

/** Each piece is a tensor of its own, so their number is limited before any is made. */
function checkPieces(count: number): void {
  if (count <= MAX_PIECES) return;
  throw new EngineError(
    `A tensor is cut into ${count} pieces, but at most ${MAX_PIECES} can be compiled.`,
  );
}

export const SHAPE_KERNELS: Lowerings = {
  Fill: (_, { shape, value, dtype }: tf.FillAttrs) =>
    typed(filled(Number(value), shape), dtype ?? "float32"),
  ZerosLike: ({ x }) => typed(filled(0, x.shape), x.dtype),
  OnesLike: ({ x }) => typed(filled(1, x.shape), x.dtype),
  Range(_, { start, stop, step, dtype }: tf.RangeAttrs) {
    // TF.js counts down when the step is left at 1.
    const by = stop < start && step === 1 ? -1 : step;
    const values = range(Math.max(0, Math.ceil((stop - start) / by))).map((i) => start + i * by);
    return typed(constant(values, [values.length]), dtype);
  },
  LinSpace(_, { start, stop, num }: tf.LinSpaceAttrs) {
    const values = range(num).map((i) => start + (i * (stop - start)) / Math.max(1, num - 1));
    return typed(constant(values, [num]), "float32");
  },

  Reshape: ({ x }, { shape }: tf.ReshapeAttrs) =>
    withShape(x, tf.util.inferFromImplicitShape(shape, sizeOf(x.shape))),
  ExpandDims: ({ input }, { dim }: tf.ExpandDimsAttrs) => expand(input, dim),
  Transpose: ({ x }, { perm }: tf.TransposeAttrs) => transpose(x, perm),
  Reverse: ({ x }, { dims }: tf.ReverseAttrs) =>
    tf.util
      .parseAxisParam(dims, [...x.shape])
      .reduce((view, axis) => slice(view, axis, x.shape[axis] - 1, x.shape[axis], -1), x),
  Tile({ x }, { reps }: tf.TileAttrs) {
    const spaced = reshape(
      x,
      x.shape.flatMap((length) => [1, length]),
    );
    const repeated = broadcast(
      spaced,
      x.shape.flatMap((length, axis) => [reps[axis], length]),
    );
    return withShape(
      typed(repeated, x.dtype),
      x.shape.map((length, axis) => length * reps[axis]),
    );
  },

  Slice({ x }, attrs: tf.SliceAttrs) {
    const [begin, size] = tf.slice_util.parseSliceParams(shapeOnly(x), attrs.begin, attrs.size);
    tf.slice_util.assertParamsValid(shapeOnly(x), begin, size);
    return begin.reduce((view, start, axis) => slice(view, axis, start, size[axis]), x);
  },
  StridedSlice({ x }, a: tf.StridedSliceAttrs) {
    const info = stridedSliceInfo(x.shape, a);
    const sliced = info.begin.reduce((view, start, axis) => {
      const step = info.strides[axis];
      return slice(
        view,
        axis,
        start,
        Math.max(0, Math.ceil((info.end[axis] - start) / step)),
        step,
      );
    }, x);
    return withShape(sliced, info.finalShape);
  },
  SplitV({ x }, attrs: tf.SplitVAttrs) {
    const axis = positiveAxis(attrs.axis, x.shape.length);
    checkPieces(typeof attrs.numOrSizeSplits === "number" ? attrs.numOrSizeSplits : 1);
    let end = 0;
    return tf.backend_util
      .prepareSplitSize(shapeOnly(x), attrs.numOrSizeSplits, axis)
      .map((length) => slice(x, axis, (end += length) - length, length));
  },
  Unpack({ value }, attrs: tf.UnpackAttrs) {
    const axis = positiveAxis(attrs.axis, value.shape.length);
    const shape = value.shape.toSpliced(axis, 1);
    checkPieces(value.shape[axis]);
    return range(value.shape[axis]).map((i) => withShape(slice(value, axis, i, 1), shape));
  },

  Concat: (parts, { axis }: tf.ConcatAttrs) => join(Object.values(parts), axis),
  Pack: (parts, { axis }: tf.PackAttrs) =>
    join(
      Object.values(parts).map((part) => expand(part, axis)),
      axis,
    ),
  MirrorPad({ x }, { paddings, mode }: tf.MirrorPadAttrs) {
    const skip = mode === "reflect" ? 1 : 0;
    const padded = paddings.reduce<View>((view, [before, after], axis) => {
      const mirrored = (start: number, length: number): View =>
        slice(view, axis, start, length, -1);
      return concat(
        [mirrored(before - 1 + skip, before), view, mirrored(view.shape[axis] - 1 - skip, after)],
        axis,
      );
    }, x);
    return typed(padded, x.dtype);
  },
  PadV2: ({ x }, { paddings, constantValue }: tf.PadV2Attrs) =>
    typed(pad(x, paddings, constantValue), x.dtype),
};
