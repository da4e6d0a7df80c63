import { sizeOf, type Shape, type TypedArray } from "../../core/arrays.js";
import { rowMajor, type Layout } from "../../core/layout.js";

/** Numbers, and where each element of an array lies among them. */
export interface Strided extends Layout {
  readonly data: TypedArray;
}

export function inRowMajor(data: TypedArray, shape: Shape): Strided {
  return { data, ...rowMajor(shape) };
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
