import type { Layout } from "../../graph/graph.js";
import type { FunctionBuilder } from "../function-builder.js";
import { addressOf, integer } from "../ir.js";

/** Thinner or smaller products are faster in WebAssembly, which pays nothing for the call. */
const MIN_LENGTH = 8;
const MIN_MULTIPLICATIONS = 32 * 32 * 64;

/** Whether BLAS can take the product of these `[batch, rows, columns]` views, and is faster at it. */
export function suitsBlas([a, b]: readonly Layout[]): boolean {
  const lengths = [a.shape[1], a.shape[2], b.shape[2]];
  const isLarge =
    Math.min(...lengths) >= MIN_LENGTH &&
    lengths[0] * lengths[1] * lengths[2] >= MIN_MULTIPLICATIONS;
  return isLarge && asMatrix(a) !== undefined && asMatrix(b) !== undefined;
}

/** BLAS needs one axis of adjacent elements, and another whose lines do not overlap. */
function asMatrix({ shape, strides }: Layout): { transposed: number; stride: number } | undefined {
  if (strides[2] === 1 && strides[1] >= shape[2]) return { transposed: 0, stride: strides[1] };
  if (strides[1] === 1 && strides[2] >= shape[1]) return { transposed: 1, stride: strides[2] };
  return undefined;
}

export function emitSgemm(fn: FunctionBuilder, layouts: readonly Layout[]): void {
  const [batch, rows, depth] = layouts[0].shape;
  const columns = layouts[1].shape[2];
  const matrices = layouts.map((layout) => asMatrix(layout)!);
  const sizes = [matrices[0].transposed, matrices[1].transposed, rows, columns, depth];
  const steps = layouts.map(({ strides }) => 4 * strides[0]);
  fn.repeat(batch, fn.parameters.slice(0, 3), steps, (pointers) => {
    const operands = pointers.flatMap((pointer, i) => [
      addressOf(pointer),
      integer(matrices[i].stride),
    ]);
    fn.emit({ kind: "call", callee: "sgemm", values: [...sizes.map(integer), ...operands] });
  });
}
