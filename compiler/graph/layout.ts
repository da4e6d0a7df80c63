import { EngineError, sameShape, sizeOf, type Shape } from "../../core/index.js";
import type { Layout, Node, View } from "./graph.js";
import { rowMajor, transpose } from "../../core/layout.js";

export { rowMajor, transpose };

/** float32 holds every integer up to this one. */
const MAX_COUNT = 2 ** 24;

export function range(count: number): number[] {
  if (count > MAX_COUNT) {
    throw new EngineError(
      `A program counts to ${count}, but its indices are exact only up to ${MAX_COUNT}.`,
    );
  }
  return Array.from({ length: count }, (_, i) => i);
}

/** All of a node's result. */
export function viewOf(node: Node, shape: Shape = [node.size]): View {
  return { shape, strides: rowMajor(shape).strides, offset: 0, node };
}

/** Whether the elements follow one another in row-major order. */
export function isContiguous({ shape, strides }: Layout): boolean {
  for (let axis = shape.length - 1, stride = 1; axis >= 0; stride *= shape[axis--]) {
    if (shape[axis] > 1 && strides[axis] !== stride) return false;
  }
  return true;
}

/** Whether a view is its node's result, element for element. */
export function isWhole(view: View): boolean {
  return sizeOf(view.shape) === view.node.size && view.offset === 0 && isContiguous(view);
}

/** The lowest and the highest place of a layout's elements. */
export function extentOf({ shape, strides, offset }: Layout): { first: number; last: number } {
  const reaches = shape.map((length, axis) => (length - 1) * strides[axis]);
  const first = reaches.reduce((sum, reach) => sum + Math.min(0, reach), offset);
  return { first, last: reaches.reduce((sum, reach) => sum + Math.max(0, reach), offset) };
}

/** Whether every element of a layout is one of `size`. */
export function liesWithin(layout: Layout, size: number): boolean {
  const { shape, strides } = layout;
  let [first, last] = [layout.offset, layout.offset];
  for (let axis = 0; axis < shape.length; axis++) {
    const length = shape[axis];
    if (!Number.isSafeInteger(length) || !Number.isSafeInteger(strides[axis]) || length < 0)
      return false;
    if (strides[axis] < 0) first += (length - 1) * strides[axis];
    else last += (length - 1) * strides[axis];
  }
  return Number.isSafeInteger(layout.offset) && (shape.includes(0) || (first >= 0 && last < size));
}

/** The same elements under another shape, if strides can express that. */
export function tryReshape<L extends Layout>(layout: L, shape: Shape): L | undefined {
  if (sameShape(layout.shape, shape) && !shape.includes(1) && !shape.includes(0)) return layout;
  const strides = shape.map(() => 0);
  if (sizeOf(shape) === 0) return { ...layout, shape, strides };

  // Hand out the old axes from the inside, as runs of evenly spaced elements.
  let source = layout.shape.length - 1;
  let runLength = 1;
  let runStride = 0;
  for (let axis = shape.length - 1; axis >= 0; axis--) {
    for (; runLength % shape[axis] !== 0; source--) {
      if (layout.shape[source] === 1) continue;
      if (runLength === 1) runStride = layout.strides[source];
      else if (layout.strides[source] !== runStride * runLength) return undefined;
      runLength *= layout.shape[source];
    }
    strides[axis] = shape[axis] === 1 ? 0 : runStride;
    runStride *= shape[axis];
    runLength /= shape[axis];
  }
  return { ...layout, shape, strides };
}

/** `length` elements along one axis, from `start`, `step` apart. */
export function slice<L extends Layout>(
  layout: L,
  axis: number,
  start: number,
  length: number,
  step = 1,
): L {
  return {
    ...layout,
    shape: layout.shape.with(axis, length),
    strides: layout.strides.with(axis, layout.strides[axis] * step),
    offset: layout.offset + start * layout.strides[axis],
  };
}

/** Repeats elements to fill `shape`, by NumPy's rules. */
export function broadcast<L extends Layout>(layout: L, shape: Shape): L {
  if (sameShape(layout.shape, shape) && !shape.includes(1)) return layout;
  const added = shape.length - layout.shape.length;
  const strides = shape.map((_, axis) =>
    axis < added || layout.shape[axis - added] === 1 ? 0 : layout.strides[axis - added],
  );
  return { ...layout, shape, strides };
}

/** The shape that `shapes` broadcast to, or undefined if they do not agree. */
export function commonShape(shapes: readonly Shape[]): Shape | undefined {
  const rank = Math.max(...shapes.map((shape) => shape.length));
  const common = new Array<number>(rank).fill(1);
  for (const shape of shapes) {
    for (let axis = rank - shape.length, i = 0; axis < rank; axis++, i++) {
      if (common[axis] === 1) common[axis] = shape[i];
      else if (shape[i] !== 1 && shape[i] !== common[axis]) return undefined;
    }
  }
  return common;
}

/** Layouts of one shape with as few axes as all of them allow, and at least one. */
export function mergeAxes<L extends Layout>(layouts: readonly L[]): L[] {
  const shape: number[] = [];
  let outer = -1;
  layouts[0].shape.forEach((length, axis) => {
    if (length === 1) return;
    const joins =
      outer >= 0 && layouts.every(({ strides }) => strides[outer] === strides[axis] * length);
    shape.push(joins ? shape.pop()! * length : length);
    outer = axis;
  });
  return layouts.map((layout) => tryReshape(layout, shape.length > 0 ? shape : [1])!);
}

/** Transposes each matrix of a `[batch, rows, columns]` view. */
export function flip(view: View): View {
  return transpose(view, [0, 2, 1]);
}
