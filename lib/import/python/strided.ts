import { sizeOf } from "../../../core/arrays.js";
import type { Shape, TypedArray } from "../../../core/arrays.js";

/** An array whose element `[i, j, …]` is `data[offset + i · strides[0] + j · strides[1] + …]`. */
export interface Strided {
  readonly data: TypedArray;
  readonly offset: number;
  readonly shape: Shape;
  readonly strides: readonly number[];
}

export function rowMajor(data: TypedArray, shape: Shape): Strided {
  return { data, offset: 0, shape, strides: shape.map((_, axis) => sizeOf(shape.slice(axis + 1))) };
}

/** The same elements, with axis `order[i]` as axis `i`. */
export function permute(array: Strided, order: readonly number[]): Strided {
  const { shape, strides } = array;
  return { ...array, shape: order.map((i) => shape[i]), strides: order.map((i) => strides[i]) };
}

/** Copies the elements to `out` in row-major order, and returns it. */
export function copyOut<Out extends TypedArray>(array: Strided, out: Out): Out {
  const { data, shape, strides } = array;
  let next = 0;
  const copy = (axis: number, from: number): void => {
    const [length, stride] = [shape[axis] ?? 1, strides[axis] ?? 0];
    if (axis < shape.length - 1) for (let i = 0; i < length; i++) copy(axis + 1, from + i * stride);
    else for (let i = 0; i < length; i++) out[next++] = data[from + i * stride];
  };
  if (sizeOf(shape) > 0) copy(0, array.offset);
  return out;
}
