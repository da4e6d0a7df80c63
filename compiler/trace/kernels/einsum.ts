import { sizeOf, type Shape } from "../../../core/arrays.js";
import { tf } from "../../tf.js";
import { filled, matmul, reduce, reshape, transpose, type View } from "../../graph/index.js";
import { commonDtype, typed, type Lowerings } from "./lowering.js";

/** A tensor with a number for each axis. Equal numbers are the same letter of the equation. */
interface Operand {
  view: View;
  dims: number[];
}

/** An equation as one product, `[batch, rows, depth] × [batch, depth, columns]`, each a group of letters. */
export interface EinsumPlan extends Record<"batch" | "rows" | "depth" | "columns", number[]> {
  /** The letters of each operand. With one operand, the second is the scalar 1. */
  dims: number[][];
  /** From the product's letters to the result's. */
  axes: number[];
}

export function planEinsum(equation: string, shapes: readonly Shape[]): EinsumPlan {
  const { allDims, summedDims, idDims } = tf.backend_util.decodeEinsumEquation(
    equation,
    shapes.length,
  );
  const tensors = shapes.map((shape) => ({ shape }) as tf.Tensor);
  tf.backend_util.checkEinsumDimSizes(allDims.length, idDims, tensors);
  // TF.js numbers the result's letters first, in their order.
  const kept = allDims.map((_, dim) => dim).filter((dim) => !summedDims.includes(dim));
  const [a, b = []] = idDims;

  const shared = a.filter((dim) => b.includes(dim));
  const batch = shared.filter((dim) => kept.includes(dim));
  const depth = shared.filter((dim) => !kept.includes(dim));
  const [rows, columns] = [a, b].map((dims) =>
    dims.filter((dim) => kept.includes(dim) && !shared.includes(dim)),
  );
  const order = [...batch, ...rows, ...columns];
  return { dims: [a, b], batch, rows, depth, columns, axes: kept.map((dim) => order.indexOf(dim)) };
}

export const EINSUM_KERNELS: Lowerings = {
  Einsum(inputs, { equation }: tf.EinsumAttrs) {
    const views = Object.values(inputs);
    const shapes = views.map(({ shape }) => shape);
    const { dims, batch, rows, depth, columns, axes } = planEinsum(equation, shapes);
    const [a, b] = dims.map((own, i): Operand => ({ view: views[i] ?? filled(1), dims: own }));
    const product = matmul(grouped(a, [batch, rows, depth]), grouped(b, [batch, depth, columns]));
    const shape = [...lengths(a, [...batch, ...rows]), ...lengths(b, columns)];
    return typed(transpose(reshape(product, shape), axes), commonDtype(views));
  },
};

function lengths({ view, dims }: Operand, wanted: readonly number[]): number[] {
  return wanted.map((dim) => view.shape[dims.indexOf(dim)]);
}

/** One axis for each group of letters. Letters in no group are summed. */
function grouped(operand: Operand, groups: readonly number[][]): View {
  const { view, dims } = operand;
  const used = groups.flat().map((dim) => dims.indexOf(dim));
  const unused = dims.map((_, axis) => axis).filter((axis) => !used.includes(axis));
  const ordered = transpose(reduce("add", view, unused), [...used, ...unused]);
  return reshape(
    ordered,
    groups.map((group) => sizeOf(lengths(operand, group))),
  );
}
