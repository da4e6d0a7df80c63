import { EngineError, inspect, sizeOf } from "../../../core/index.js";
import type { tf } from "../../tf.js";
import { broadcast, broadcastShape, matmul, range, reshape, transpose } from "../../graph/index.js";
import type { View } from "../../graph/index.js";
import { ELEMENTWISE_KERNELS } from "./elementwise.js";
import { add } from "./formulas.js";
import { typed, type Lowerings, type Value } from "./lowering.js";

function product(inputs: Record<string, Value>, attrs: tf.BatchMatMulAttrs): View {
  const a = attrs.transposeA ? swapLastAxes(inputs.a) : inputs.a;
  const b = attrs.transposeB ? swapLastAxes(inputs.b) : inputs.b;
  const [rows, depth] = a.shape.slice(-2);
  const [bDepth, columns] = b.shape.slice(-2);
  if (depth !== bDepth || columns === undefined) {
    throw new EngineError(
      `matMul was given the shapes ${inspect(a.shape)} and ${inspect(b.shape)}, ` +
        `but the columns of the first must match the rows of the second.`,
    );
  }
  const outer = broadcastShape([a.shape.slice(0, -2), b.shape.slice(0, -2)]);
  const shape = [...outer, rows, columns];
  if (sizeOf(b.shape) === depth * columns) {
    // With one matrix for the whole batch, the batch is just more rows.
    const left = reshape(a, [1, sizeOf(outer) * rows, depth]);
    return reshape(matmul(left, reshape(b, [1, depth, columns])), shape);
  }
  const [left, right] = [a, b].map((view) => {
    const matrix = view.shape.slice(-2);
    return reshape(broadcast(view, [...outer, ...matrix]), [sizeOf(outer), ...matrix]);
  });
  return reshape(matmul(left, right), shape);
}

function swapLastAxes(view: View): View {
  const rank = view.shape.length;
  return transpose(view, [...range(rank - 2), rank - 1, rank - 2]);
}

export const ACTIVATION_KERNELS = {
  linear: "Identity",
  relu: "Relu",
  relu6: "Relu6",
  elu: "Elu",
  prelu: "Prelu",
  leakyrelu: "LeakyRelu",
  sigmoid: "Sigmoid",
};

/** The bias and activation of TF.js's fused kernels, which its layers use. */
export function finishLayer(
  sums: View,
  { bias, preluActivationWeights }: Record<string, Value>,
  { activation, leakyreluAlpha }: Pick<tf._FusedMatMulAttrs, "activation" | "leakyreluAlpha">,
): Value {
  const x = typed(bias ? add(sums, bias) : sums, "float32");
  const activate = ELEMENTWISE_KERNELS[ACTIVATION_KERNELS[activation]];
  return activate({ x, alpha: preluActivationWeights }, {
    alpha: leakyreluAlpha,
  } as never) as Value;
}

export const PRODUCT_KERNELS: Lowerings = {
  BatchMatMul: (inputs, attrs: tf.BatchMatMulAttrs) =>
    typed(product(inputs, attrs), inputs.a.dtype),
  _FusedMatMul: (inputs, attrs: tf._FusedMatMulAttrs) =>
    finishLayer(product(inputs, attrs), inputs, attrs),
};
