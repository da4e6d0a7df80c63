import { isCopy, type LoopBody } from "../graph/steps.js";
import type { FunctionBuilder } from "./function-builder.js";
import { advance, op, type Pointer, type Vector } from "./ir.js";
import { axesOf, load, store, type Access } from "./vector-access.js";

/**
 * Emits a loop four lines at a time if it only transposes floats, and tells whether it does. Each
 * load then brings four elements instead of one.
 */
export function emitTransposition(
  fn: FunctionBuilder,
  body: LoopBody,
  accesses: readonly Access[],
  pointers: readonly Pointer[],
): boolean {
  const isPlain = accesses.length === 2 && accesses.every(({ dtype }) => dtype === "float32");
  if (!isPlain || body.reduce || body.results.length > 1 || !isCopy(body)) return false;
  const axes = axesOf(accesses);
  const [read, written] = [0, 1].map((access) =>
    axes.find(({ length, steps }) => steps[access] === 4 && length >= 4),
  );
  if (!read || !written || read === written || written.steps[0] === 0) return false;

  const rowStep = written.steps[0];
  const others = axes.filter((axis) => axis !== read && axis !== written);
  fn.nest(others, pointers, (matrix) => {
    fn.blocks(written.length, fn.target.lanes, matrix, written.steps, (band, count) => {
      fn.blocks(read.length, 4, band, read.steps, ([from, to], lines) => {
        const vectors = lines === 4 ? columnsAt(fn, from, rowStep, count) : [];
        for (let line = 0; line < lines; line++) {
          const lanes = { dtype: "float32", count } as const;
          const value =
            vectors[line] ??
            load({ ...lanes, pointer: advance(from, 4 * line), stride: rowStep / 4 });
          store(fn, { ...lanes, pointer: advance(to, line * read.steps[1]), stride: 1 }, value);
        }
      });
    });
  });
  return true;
}

/** The first four columns of `rows` rows, which are `rowStep` bytes apart. */
function columnsAt(fn: FunctionBuilder, start: Pointer, rowStep: number, rows: number): Vector[] {
  let vectors: Vector[] = [];
  for (let row = 0; row < 4; row++) {
    const pointer = advance(start, row * rowStep);
    const count = Math.ceil((rows - row) / 4);
    vectors.push(
      count > 0 ? fn.keep({ kind: "quads", pointer, step: 4 * rowStep, count }) : vectors[0],
    );
  }
  for (let round = 0; round < 2; round++) {
    const [a, b, c, d] = vectors;
    const zipped = [
      op("zipLow", a, c),
      op("zipHigh", a, c),
      op("zipLow", b, d),
      op("zipHigh", b, d),
    ];
    vectors = zipped.map((vector) => fn.keep(vector));
  }
  return vectors;
}
