import type { SlotDtype } from "../engine.js";
import { COPY, fillWith, type LoopBody } from "../graph/steps.js";
import type { FunctionBuilder } from "./function-builder.js";
import { addressOf, integer, op, plus, times, wordAt } from "./ir.js";
import type { Pointer, Scalar, Vector } from "./ir.js";
import { emitLoop } from "./loop.js";
import { bytesPer, type Access } from "./vector-access.js";

const ADD: LoopBody = {
  terms: [{ read: 0 }, { read: 1 }, { op: "add", operands: [0, 1] }],
  results: [2],
};

export function emitGather(fn: FunctionBuilder, [table, indices]: readonly Access[]): void {
  const [tableStart, indexStart, outStart] = fn.parameters;
  const rowBytes = table.shape[1] * bytesPer(table.dtype);
  // Rows move as they are, so any whole number of words can pass for float32.
  const row = rowBytes % 4 === 0 ? line(rowBytes / 4, "float32") : line(rowBytes, "uint8");

  const steps = [stepOf(indices), rowBytes];
  fn.repeat(indices.shape[0], [indexStart, outStart], steps, ([index, out]) => {
    withRow(
      fn,
      { start: tableStart, rows: table.shape[0], rowBytes },
      loadIndex(index, indices.dtype),
      (source) => emitLoop(fn, COPY, [row, row], [source, out]),
      () => emitLoop(fn, fillWith(0), [row], [out]),
    );
  });
}

export function emitScatter(fn: FunctionBuilder, [values, indices, out]: readonly Access[]): void {
  const [valueStart, indexStart, outStart] = fn.parameters;
  const [rows, width] = out.shape;
  const source = { ...line(width, values.dtype), strides: [values.strides[1]] };
  const sum = line(width, "float32");

  const steps = [stepOf(indices), stepOf(values)];
  fn.repeat(indices.shape[0], [indexStart, valueStart], steps, ([index, value]) => {
    withRow(
      fn,
      { start: outStart, rows, rowBytes: 4 * width },
      loadIndex(index, indices.dtype),
      (row) => emitLoop(fn, ADD, [sum, source, sum], [row, value, row]),
    );
  });
}

function line(length: number, dtype: SlotDtype): Access {
  return { shape: [length], strides: [1], offset: 0, dtype };
}

function stepOf({ strides, dtype }: Access): number {
  return strides[0] * bytesPer(dtype);
}

function loadIndex(pointer: Pointer, dtype: SlotDtype): Scalar {
  if (dtype === "int32") return wordAt(pointer);
  const bits: Vector = { kind: "load", lanes: { pointer, dtype, stride: 1, count: 1 } };
  return { kind: "firstLane", vector: dtype === "float32" ? op("toInteger", bits) : bits };
}

/** Checks the index, so that a wrong one can never reach another buffer. */
function withRow(
  fn: FunctionBuilder,
  table: { start: Pointer; rows: number; rowBytes: number },
  index: Scalar,
  inRange: (row: Pointer) => void,
  outOfRange = (): void => {},
): void {
  const row = fn.scalar(index);
  const address = plus(addressOf(table.start), times(row, table.rowBytes));
  fn.emit({
    kind: "if",
    condition: { kind: "below", a: row, b: integer(table.rows) },
    body: fn.block(() => inRange(fn.pointer(address))),
    otherwise: fn.block(outOfRange),
  });
}
