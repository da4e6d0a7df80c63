import { tf } from "../../tf.js";
import { apply, type View } from "../../graph/index.js";
import type { ElementwiseOp } from "../../graph/scalar-ops.js";
import { add, clip, div, erf, expm1, less, log1p, mul, pow } from "./formulas.js";
import { select, sigmoid, sign, softplus, sub } from "./formulas.js";
import { typed, type Lowering, type Lowerings } from "./lowering.js";

type Formula<Operands extends View[]> = ElementwiseOp | ((...operands: Operands) => View);

function evaluate<Operands extends View[]>(
  formula: Formula<Operands>,
  ...operands: Operands
): View {
  return typeof formula === "string" ? apply(formula, ...operands) : formula(...operands);
}

/** A kernel of `x`. Its result has the dtype of `x` unless one is given. */
function unary(formula: Formula<[View]>, dtype?: tf.DataType): Lowering {
  return ({ x }) => typed(evaluate(formula, x), dtype ?? x.dtype);
}

function binary(formula: Formula<[View, View]>, dtype?: tf.DataType): Lowering {
  return ({ a, b }) => typed(evaluate(formula, a, b), dtype ?? tf.upcastType(a.dtype, b.dtype));
}

const real = (formula: Formula<[View]>): Lowering => unary(formula, "float32");
const leaky = (x: View, slope: View | number): View => select(less(x, 0), mul(x, slope), x);
const floorDiv = (a: View, b: View): View => apply("floor", div(a, b));

export const ELEMENTWISE_KERNELS: Lowerings = {
  Identity: ({ x }) => x,
  Cast({ x }, { dtype }: tf.CastAttrs) {
    if (dtype === "bool" && x.dtype !== "bool") return typed(apply("notEqual", x, 0), dtype);
    return typed(dtype === "int32" && x.dtype === "float32" ? apply("trunc", x) : x, dtype);
  },

  Abs: unary("abs"),
  Neg: unary("neg"),
  Ceil: unary("ceil"),
  Floor: unary("floor"),
  Round: unary("round"),
  Sign: unary(sign),
  Square: unary((x) => mul(x, x)),
  Sqrt: real("sqrt"),
  Rsqrt: real((x) => div(1, apply("sqrt", x))),
  Reciprocal: real((x) => div(1, x)),
  Exp: real("exp"),
  Expm1: real(expm1),
  Log: real("log"),
  Log1p: real(log1p),
  Erf: real(erf),
  Sin: real("sin"),
  Cos: real("cos"),
  Tan: real((x) => div(apply("sin", x), apply("cos", x))),
  Asin: real("asin"),
  Acos: real("acos"),
  Atan: real((x) => apply("atan2", x, 1)),
  Sinh: real((x) => mul(0.5, sub(expm1(x), expm1(apply("neg", x))))),
  Cosh: real((x) => mul(0.5, add(apply("exp", x), apply("exp", apply("neg", x))))),
  // log(|x| + √(x² + 1)), in a form that keeps its digits near zero.
  Asinh: real((x) => {
    const size = apply("abs", x);
    const excess = mul(size, div(size, add(1, apply("sqrt", add(mul(x, x), 1)))));
    return mul(sign(x), log1p(add(size, excess)));
  }),
  Atanh: real((x) => mul(0.5, sub(log1p(x), log1p(apply("neg", x))))),
  ClipByValue: ({ x }, { clipValueMin, clipValueMax }: tf.ClipByValueAttrs) =>
    typed(clip(x, clipValueMin, clipValueMax), x.dtype),

  Tanh: real("tanh"),
  Sigmoid: real(sigmoid),
  Softplus: real(softplus),
  Relu: unary((x) => apply("max", x, 0)),
  Relu6: unary((x) => clip(x, 0, 6)),
  Elu: real((x) => select(less(x, 0), expm1(x), x)),
  EluGrad: ({ dy, y }) => typed(select(less(y, 0), mul(dy, add(y, 1)), dy), "float32"),
  Selu: real((x) => {
    const { SELU_SCALE, SELU_SCALEALPHA } = tf.backend_util;
    return select(less(x, 0), mul(SELU_SCALEALPHA, expm1(x)), mul(SELU_SCALE, x));
  }),
  LeakyRelu: ({ x }, { alpha }: tf.LeakyReluAttrs) => typed(leaky(x, alpha), "float32"),
  Prelu: ({ x, alpha }) => typed(leaky(x, alpha), "float32"),
  Step({ x }, { alpha }: tf.StepAttrs) {
    // ReLU's gradient. Asking the ReLU's own result means that its input need not be kept.
    const relu = apply("max", x, 0);
    return typed(select(less(0, relu), 1, add(relu, alpha)), x.dtype);
  },
  FusedBatchNorm({ x, mean, variance, scale, offset }, attrs: tf.FusedBatchNormAttrs) {
    const deviation = apply("sqrt", add(variance, attrs.varianceEpsilon ?? 0.001));
    return typed(add(mul(sub(x, mean), div(scale ?? 1, deviation)), offset ?? 0), "float32");
  },

  Add: binary("add"),
  Sub: binary("sub"),
  Multiply: binary("mul"),
  RealDiv: binary(div, "float32"),
  FloorDiv: binary(floorDiv, "int32"),
  Mod: binary((a, b) => sub(a, mul(b, floorDiv(a, b)))),
  Pow: binary(pow),
  Atan2: binary("atan2", "float32"),
  Maximum: binary("max"),
  Minimum: binary("min"),
  SquaredDifference: binary((a, b) => mul(sub(a, b), sub(a, b))),
  AddN: (terms) => typed(Object.values<View>(terms).reduce(add), terms[0].dtype),

  Equal: binary("equal", "bool"),
  NotEqual: binary("notEqual", "bool"),
  Less: binary("less", "bool"),
  LessEqual: binary("lessEqual", "bool"),
  Greater: binary((a, b) => less(b, a), "bool"),
  GreaterEqual: binary((a, b) => apply("lessEqual", b, a), "bool"),
  IsNan: unary((x) => apply("notEqual", x, x), "bool"),
  IsInf: unary((x) => apply("equal", apply("abs", x), Infinity), "bool"),
  IsFinite: unary((x) => less(apply("abs", x), Infinity), "bool"),
  LogicalNot: unary((x) => sub(1, x)),
  LogicalAnd: binary("mul"),
  LogicalOr: binary("max"),
  Select: ({ condition, t, e }) => typed(select(condition, t, e), tf.upcastType(t.dtype, e.dtype)),
};
