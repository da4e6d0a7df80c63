import { sizeOf } from "../../../../core/arrays.js";
import type { tf } from "../../../../compiler/tf.js";
import { range } from "../../../../compiler/graph/layout.js";
import { planEinsum } from "../../../../compiler/trace/kernels/einsum.js";
import { ACTIVATION_KERNELS } from "../../../../compiler/trace/kernels/products.js";
import type { Name, OnnxBuilder } from "../onnx-builder.js";
import { ELEMENTWISE } from "./elementwise.js";
import type { Call, Translation, Translations } from "./translation.js";

function product(g: OnnxBuilder, { inputs, attrs, shapes }: Call<tf.BatchMatMulAttrs>): Name {
  const operand = (name: "a" | "b", isTransposed: boolean): Name => {
    const rank = shapes[name].length;
    if (!isTransposed) return inputs[name];
    return g.transpose(inputs[name], [...range(rank - 2), rank - 1, rank - 2]);
  };
  return g.op("MatMul", [operand("a", attrs.transposeA), operand("b", attrs.transposeB)]);
}

/** One of TF.js's fused kernels: `sums`, then a bias and an activation. */
export function fused(sums: Translation): Translation {
  return (g, call) => {
    const { bias, preluActivationWeights: alpha } = call.inputs;
    const { activation, leakyreluAlpha } = call.attrs as tf._FusedMatMulAttrs;
    const plain = sums(g, call) as Name;
    const x = bias ? g.op("Add", [plain, bias]) : plain;
    return ELEMENTWISE[ACTIVATION_KERNELS[activation]](g, {
      ...call,
      inputs: { x, alpha },
      dtypes: { x: "float32", alpha: "float32" },
      attrs: { alpha: leakyreluAlpha } as never,
    });
  };
}

/** As a product, since onnxruntime's own Einsum fails on some axes of length 1, such as a batch. */
function einsum(g: OnnxBuilder, call: Call<tf.EinsumAttrs>): Name {
  const plan = planEinsum(call.attrs.equation, Object.values(call.shapes));
  const { dims, batch, rows, depth, columns, axes } = plan;
  const grouped = (operand: number, groups: number[][]): Name => {
    const own = dims[operand];
    const used = groups.flat().map((dim) => own.indexOf(dim));
    const unused = range(own.length).filter((axis) => !used.includes(axis));
    let x = call.inputs[operand] ?? g.scalar(1);
    if (unused.length > 0) x = g.op("ReduceSum", [x, g.ints(unused)]);
    const shape = call.sizes(({ shapes }) =>
      groups.map((group) => sizeOf(group.map((dim) => shapes[operand][own.indexOf(dim)]))),
    );
    return g.reshape(g.transpose(x, [...used, ...unused]), shape);
  };
  const sums = g.op("MatMul", [
    grouped(0, [batch, rows, depth]),
    grouped(1, [batch, depth, columns]),
  ]);
  const shape = axes.map((_, axis) => call.results[0][axes.indexOf(axis)]);
  return g.transpose(g.reshape(sums, shape), axes);
}

export const PRODUCTS: Translations = {
  BatchMatMul: product,
  _FusedMatMul: fused(product),
  Einsum: einsum,
};
