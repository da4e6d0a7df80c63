import type { Shape } from "./arrays.js";

/** Where each element of an array lies: at `offset + Σ index[axis] · strides[axis]`. */
export interface Layout {
  readonly shape: Shape;
  readonly strides: readonly number[];
  readonly offset: number;
}

/** The row-major layout of `shape`. */
export function rowMajor(shape: Shape): Layout {
  const strides = new Array<number>(shape.length);
  for (let axis = shape.length - 1, stride = 1; axis >= 0; stride *= shape[axis--]) {
    strides[axis] = stride;
  }
  return { shape, strides, offset: 0 };
}

/** The same elements, with axis `axes[i]` as axis `i`. */
export function transpose<L extends Layout>(layout: L, axes: readonly number[]): L {
  const shape = axes.map((axis) => layout.shape[axis]);
  return { ...layout, shape, strides: axes.map((axis) => layout.strides[axis]) };
}
