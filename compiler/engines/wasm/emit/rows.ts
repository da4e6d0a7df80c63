import type { SlotDtype } from "../../../engine.js";
import { COPY, fillWith } from "../../../graph/steps.js";
import type { LoopBody } from "../../../graph/steps.js";
import { addressOf, at } from "./function-builder.js";
import type { Code, FunctionBuilder, Pointer } from "./function-builder.js";
import { emitLoop } from "./loop.js";
import type { Access } from "./loop.js";
import { bytesPer } from "./vector-access.js";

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

function loadIndex(pointer: Pointer, dtype: SlotDtype): Code {
  if (dtype === "float32") return `(i32.trunc_sat_f32_s(f32.load ${at(pointer)}))`;
  return `(i32.${dtype === "int32" ? "load" : "load8_u"} ${at(pointer)})`;
}

/** Checks the index, so that a wrong one can never reach another buffer. */
function withRow(
  fn: FunctionBuilder,
  table: { start: Pointer; rows: number; rowBytes: number },
  index: Code,
  inRange: (row: Pointer) => void,
  outOfRange?: () => void,
): void {
  const row = `(local.get ${fn.variable("i32", index)})`;
  fn.emit(`(if(i32.lt_u${row}(i32.const ${table.rows}))(then `);
  const address = `(i32.add${addressOf(table.start)}(i32.mul${row}(i32.const ${table.rowBytes})))`;
  inRange({ local: fn.variable("i32", address), offset: 0 });
  fn.emit(")(else ");
  outOfRange?.();
  fn.emit("))");
}
