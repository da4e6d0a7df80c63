import { apply, uniformValue, type View } from "../../graph/index.js";

type Operand = View | number;

export const add = (a: Operand, b: Operand): View => apply("add", a, b);
export const sub = (a: Operand, b: Operand): View => apply("sub", a, b);
export const mul = (a: Operand, b: Operand): View => apply("mul", a, b);
export const less = (a: Operand, b: Operand): View => apply("less", a, b);
export const select = (condition: View, a: Operand, b: Operand): View =>
  apply("select", condition, a, b);

export function div(a: Operand, b: Operand): View {
  const divisor = typeof b === "number" ? b : uniformValue(b);
  // Only a power of two has an exact reciprocal.
  const isExact = divisor !== undefined && Number.isInteger(Math.log2(Math.abs(divisor)));
  return isExact ? mul(a, apply("div", 1, b)) : apply("div", a, b);
}

export function clip(x: View, low: number, high: number): View {
  return apply("min", apply("max", x, low), high);
}

export function sigmoid(x: View): View {
  return div(1, add(1, apply("exp", apply("neg", x))));
}

/** log(1 + x). The factor x / (u − 1) cancels the rounding of u = 1 + x (Goldberg 1991, theorem 4). */
export function log1p(x: View): View {
  const u = add(x, 1);
  const corrected = mul(apply("log", u), select(less(x, Infinity), div(x, sub(u, 1)), 1));
  return select(apply("equal", u, 1), x, corrected);
}

/** exp(x) − 1. Near zero, 2t / (1 − t) with t = tanh(x / 2) has no cancellation. */
export function expm1(x: View): View {
  const t = apply("tanh", mul(x, 0.5));
  return select(less(apply("abs", x), 0.5), div(add(t, t), sub(1, t)), sub(apply("exp", x), 1));
}

export function softplus(x: View): View {
  return add(apply("max", x, 0), log1p(apply("exp", apply("neg", apply("abs", x)))));
}

/** 1, −1 or 0; TF.js gives 0 for NaN too. */
export function sign(x: View): View {
  return sub(less(0, x), less(x, 0));
}

const ERF_TERMS = [1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592];

/** Abramowitz and Stegun, formula 7.1.26. */
export function erf(x: View): View {
  const t = div(1, add(1, mul(0.3275911, apply("abs", x))));
  const series = ERF_TERMS.reduce<Operand>((sum, term) => mul(add(sum, term), t), 0);
  return mul(sign(x), sub(1, mul(series, apply("exp", apply("neg", mul(x, x))))));
}

/** The usual exponents need no call to the general power function. */
export function pow(base: View, exponent: View): View {
  const power = uniformValue(exponent);
  // Adding a constant zero costs nothing, and takes on the exponent's shape.
  const x = power === undefined || !Number.isFinite(power) ? base : add(base, sub(exponent, power));
  switch (power) {
    case -1:
      return div(1, x);
    case 0.5:
      return apply("sqrt", x);
    case 2:
      return mul(x, x);
    case 3:
      return mul(mul(x, x), x);
    default:
      return apply("pow", x, exponent);
  }
}
