import { ARRAY_TYPES } from "../../core/arrays.js";
import type { SlotDtype } from "../engine.js";
import type { Layout } from "../graph/graph.js";
import type { FunctionBuilder } from "./function-builder.js";
import { op, type Lanes, type Vector } from "./ir.js";

/** How a kernel walks one buffer. Its pointer already includes any offset. */
export interface Access extends Layout {
  readonly dtype: SlotDtype;
}

/** One axis of a loop: its length, and the bytes that each access moves along it. */
export interface Axis {
  readonly length: number;
  readonly steps: readonly number[];
}

export function bytesPer(dtype: SlotDtype): number {
  return ARRAY_TYPES[dtype].BYTES_PER_ELEMENT;
}

export function axesOf(accesses: readonly Access[]): Axis[] {
  return accesses[0].shape.map((length, axis) => ({
    length,
    steps: accesses.map(({ dtype, strides }) => strides[axis] * bytesPer(dtype)),
  }));
}

/** Loads elements as float32. Lanes past `count` hold anything. */
export function load(lanes: Lanes): Vector {
  const bits: Vector = { kind: "load", lanes };
  return lanes.dtype === "float32" ? bits : op("toFloat", bits);
}

/** Stores the first `count` lanes of a float32 vector. */
export function store(fn: FunctionBuilder, lanes: Lanes, floats: Vector): void {
  const value = lanes.dtype === "float32" ? floats : op("toInteger", floats);
  fn.emit({ kind: "store", lanes, value: fn.keep(value) });
}
