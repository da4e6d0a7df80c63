import type { Shape } from "../../core/arrays.js";
import { createNode, type View } from "./graph.js";
import { broadcast, range, viewOf } from "./layout.js";

export function filled(value: number, shape: Shape = []): View {
  const node = createNode({ kind: "constant", data: Float32Array.of(value) }, [], 1);
  return broadcast(viewOf(node, []), shape);
}

export function constant(values: ArrayLike<number>, shape: Shape): View {
  const data = new Float32Array(values);
  if (data.every((value) => Object.is(value, data[0]))) return filled(data[0] ?? 0, shape);
  return viewOf(createNode({ kind: "constant", data }, [], data.length), shape);
}

/** 0, 1, 2, … */
export function counting(length: number): View {
  return constant(range(length), [length]);
}

/** The value of a view whose elements are all one known number. */
export function uniformValue({ node, shape, strides, offset }: View): number | undefined {
  if (node.kind !== "constant") return undefined;
  return strides.every((stride, axis) => stride === 0 || shape[axis] === 1)
    ? node.data[offset]
    : undefined;
}
