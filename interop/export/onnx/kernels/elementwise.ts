import type { View } from "../../../../compiler/graph/graph.js";
import type { ElementwiseOp } from "../../../../compiler/graph/scalar-ops.js";
import { ELEMENTWISE_KERNELS } from "../../../../compiler/trace/kernels/elementwise.js";
import { unknownValue } from "../../../../compiler/trace/kernels/lowering.js";
import type { Lowering, Value } from "../../../../compiler/trace/kernels/lowering.js";
import type { Name, OnnxBuilder } from "../onnx-builder.js";
import type { Call, Translations } from "./translation.js";
import { mapValues } from "../../../../core/serializable.js";

type Primitive = (g: OnnxBuilder, ...operands: Name[]) => Name;

function direct(op: string): Primitive {
  return (g, ...operands) => g.op(op, operands);
}

function comparison(op: string): Primitive {
  return (g, ...operands) => g.cast(g.op(op, operands), "float32");
}

/** ONNX has only the arctangent of a ratio, which is half a turn out where x is negative. */
function atan2(g: OnnxBuilder, y: Name, x: Name): Name {
  const angle = g.op("Atan", [g.op("Where", [g.op("Equal", [y, 0]), y, g.op("Div", [y, x])])]);
  const turn = g.op("Where", [g.op("Less", [y, 0]), -Math.PI, Math.PI]);
  const isLeft = g.op("Less", [g.op("Div", [1, x]), 0]);
  return g.op("Where", [isLeft, g.op("Add", [angle, turn]), angle]);
}

const PRIMITIVES: Record<ElementwiseOp, Primitive> = {
  copy: (_, x) => x,
  neg: direct("Neg"),
  abs: direct("Abs"),
  sqrt: direct("Sqrt"),
  floor: direct("Floor"),
  ceil: direct("Ceil"),
  trunc: (g, x) => g.op("Where", [g.op("Less", [x, 0]), g.op("Ceil", [x]), g.op("Floor", [x])]),
  round: direct("Round"),
  exp: direct("Exp"),
  log: direct("Log"),
  tanh: direct("Tanh"),
  sin: direct("Sin"),
  cos: direct("Cos"),
  asin: direct("Asin"),
  acos: direct("Acos"),
  atan2,
  pow: direct("Pow"),
  add: direct("Add"),
  sub: direct("Sub"),
  mul: direct("Mul"),
  div: direct("Div"),
  max: direct("Max"),
  min: direct("Min"),
  equal: comparison("Equal"),
  notEqual: (g, a, b) => g.cast(g.op("Not", [g.op("Equal", [a, b])]), "float32"),
  less: comparison("Less"),
  lessEqual: comparison("LessOrEqual"),
  select: (g, condition, a, b) => g.op("Where", [g.cast(condition, "bool"), a, b]),
};

/** Lowers the kernel for scalars, and writes out that formula. ONNX broadcasts as TF.js does. */
function byFormula(g: OnnxBuilder, lower: Lowering, { inputs, dtypes, attrs }: Call<never>): Name {
  const scalars = mapValues(dtypes, (dtype) => unknownValue([], dtype));
  const names = new Map(Object.entries(scalars).map(([key, { node }]) => [node, inputs[key]]));
  const write = ({ node }: View): Name => {
    if (node.kind === "constant") return g.scalar(node.data[0]);
    if (node.kind === "elementwise" && !names.has(node)) {
      names.set(node, PRIMITIVES[node.op](g, ...node.operands.map(write)));
    }
    return names.get(node)!;
  };
  return write(lower(scalars, attrs) as Value);
}

/** These have an operator of the same name, which runtimes fuse with the layer before. */
const SAME_IN_ONNX = ["Relu", "Sigmoid", "Softplus", "Elu", "Selu", "Erf", "Atan"];

export const ELEMENTWISE: Translations = mapValues(
  ELEMENTWISE_KERNELS,
  (lower, kernel) => (g, call) =>
    SAME_IN_ONNX.includes(kernel) ? g.op(kernel, [call.inputs.x]) : byFormula(g, lower, call),
);
