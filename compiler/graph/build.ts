import { EngineError, inspect, sizeOf, type Shape } from "../../core/index.js";
import { foldConstants } from "../passes/fold-constants.js";
import { filled } from "./constants.js";
import { createNode, type Layout, type View } from "./graph.js";
import {
  broadcast,
  commonShape,
  isContiguous,
  rowMajor,
  slice,
  tryReshape,
  viewOf,
} from "./layout.js";
import { REDUCE_START, type ElementwiseOp, type ReduceOp } from "./scalar-ops.js";

/** Applies `op` to operands that broadcast against each other. */
export function apply(op: ElementwiseOp, ...given: readonly (View | number)[]): View {
  const views = given.map((operand) => (typeof operand === "number" ? filled(operand) : operand));
  const shape = broadcastShape(views.map((view) => view.shape));
  if (sizeOf(shape) === 0) return filled(0, shape);
  const operands = views.map((view) => broadcast(view, shape));
  const folded = foldConstants(op, operands);
  if (folded) return folded;

  // Along an axis where every operand repeats, so does the result: compute it once.
  const narrow = shape.map((length, axis) =>
    operands.every(({ strides }) => strides[axis] === 0) ? 1 : length,
  );
  const narrowed = operands.map((operand) => ({ ...operand, shape: narrow }));
  const node = createNode({ kind: "elementwise", op }, narrowed, sizeOf(narrow));
  return broadcast(viewOf(node, narrow), shape);
}

export function broadcastShape(shapes: readonly Shape[]): Shape {
  const shape = commonShape(shapes);
  if (shape) return shape;
  throw new EngineError(`The shapes ${inspect(shapes)} cannot be broadcast against each other.`);
}

/** A float32, row-major copy. */
export function copy(view: View): View {
  const node = createNode({ kind: "elementwise", op: "copy" }, [view], sizeOf(view.shape));
  return viewOf(node, view.shape);
}

export function contiguous(view: View): View {
  return isContiguous(view) ? view : copy(view);
}

export function reshape(view: View, shape: Shape): View {
  return tryReshape(view, shape) ?? tryReshape(copy(view), shape)!;
}

/** Reduces over `axes`, which stay in the shape with length 1. */
export function reduce(op: ReduceOp, view: View, axes: readonly number[]): View {
  const shape = view.shape.map((length, axis) => (axes.includes(axis) ? 1 : length));
  if (sizeOf(view.shape) === 0) return filled(REDUCE_START[op], shape);
  if (sizeOf(shape) === sizeOf(view.shape)) return view;
  return viewOf(createNode({ kind: "reduce", op, axes }, [view], sizeOf(shape)), shape);
}

/** `[batch, m, k] × [batch, k, n]`. */
export function matmul(a: View, b: View): View {
  const shape = [a.shape[0], a.shape[1], b.shape[2]];
  if (sizeOf(a.shape) * sizeOf(b.shape) === 0) return filled(0, shape);
  const operands = [a, b].map((view) => (view.node.dtype === "float32" ? view : copy(view)));
  return viewOf(createNode({ kind: "matmul" }, operands, sizeOf(shape)), shape);
}

export function concat(views: readonly View[], axis: number): View {
  const length = views.reduce((sum, view) => sum + view.shape[axis], 0);
  const shape = views[0].shape.with(axis, length);
  const parts = views.filter((view) => sizeOf(view.shape) > 0);
  if (parts.length <= 1) return parts[0] ?? filled(0, shape);

  let end = 0;
  const places = parts.map((part) => {
    end += part.shape[axis];
    return slice(rowMajor(shape), axis, end - part.shape[axis], part.shape[axis]);
  });
  const node = createNode({ kind: "assemble", places, overlaps: false }, parts, sizeOf(shape));
  return viewOf(node, shape);
}

/** Surrounds `view` with `value`: `[before, after]` elements for each axis. */
export function pad(view: View, paddings: readonly (readonly number[])[], value = 0): View {
  return paddings.reduceRight((padded, [before, after], axis) => {
    const border = (length: number): View => filled(value, padded.shape.with(axis, length));
    return concat([border(before), padded, border(after)], axis);
  }, view);
}

/** The reverse of reading through a layout: sums `view` into zeros of `shape`, at `place`. */
export function overlapAdd(view: View, place: Layout, shape: Shape): View {
  const node = createNode(
    { kind: "assemble", places: [place], overlaps: true },
    [view],
    sizeOf(shape),
  );
  return viewOf(node, shape);
}

/** The rows of `[rows, width]` at `[n]` indices. They keep their dtype, so images stay bytes. */
export function gather(table: View, indices: View): View {
  const shape = [indices.shape[0], table.shape[1]];
  if (sizeOf(shape) * table.shape[0] === 0) return filled(0, shape);
  const rows = contiguous(table);
  return viewOf(
    createNode({ kind: "gather" }, [rows, indices], sizeOf(shape), rows.node.dtype),
    shape,
  );
}

/** Sums the rows of `[n, width]` into `[rows, width]`, at `[n]` indices. */
export function scatter(values: View, indices: View, rows: number): View {
  const shape = [rows, values.shape[1]];
  if (sizeOf(values.shape) * rows === 0) return filled(0, shape);
  return viewOf(createNode({ kind: "scatter" }, [values, indices], sizeOf(shape)), shape);
}
