import type { FunctionBuilder } from "./function-builder.js";
import { constant, constantBits, op, type Vector } from "./ir.js";

/** Horner's rule; `coefficients` start with the highest power. */
function polynomial(x: Vector, [first, second, ...rest]: number[]): Vector {
  const next = constant(second);
  const start = first === 1 ? op("add", x, next) : op("multiplyAdd", x, constant(first), next);
  return rest.reduce((sum, term) => op("multiplyAdd", sum, x, constant(term)), start);
}

/** A NaN stays one. */
function clamp(x: Vector, low: number, high: number): Vector {
  return op("lowerTo", op("raiseTo", x, constant(low)), constant(high));
}

/** Fitted for the least relative error on |x| ≤ 8: under 5·10⁻⁷ in float32. */
const TANH_P = [46.3971576, 11951.1496, 522809.605, 4043272.5];
const TANH_Q = [1, 967.617377, 96374.6312, 1870563.91, 4043272.5];

/** x · P(x²) / Q(x²). Past the fitted range it grows linearly, and the clamp makes it exactly ±1. */
function tanh(fn: FunctionBuilder, x: Vector): Vector {
  const square = fn.keep(op("lowerTo", op("mul", x, x), constant(64)));
  const numerator = op("mul", x, polynomial(square, TANH_P));
  return clamp(op("div", numerator, polynomial(square, TANH_Q)), -1, 1);
}

/** ln 2 in two parts, the first so short that a multiple of it is exact. */
const LN2_HIGH = 355 / 512;
const LN2_LOW = Math.LN2 - LN2_HIGH;
/** Adding this rounds to an integer, which is then in the low bits. */
const ROUNDER = 1.5 * 2 ** 23;

/** 2ⁿ · exp(r), with r = x − n ln 2. Results under 2⁻¹²⁵ become 0, which avoids denormals. */
function exp(fn: FunctionBuilder, given: Vector): Vector {
  const x = fn.keep(clamp(given, -87.5, 89));
  const rounded = fn.keep(op("multiplyAdd", x, constant(Math.LOG2E), constant(ROUNDER)));
  const n = fn.keep(op("sub", rounded, constant(ROUNDER)));
  const nearly = op("multiplyAdd", n, constant(-LN2_HIGH), x);
  const r = fn.keep(op("multiplyAdd", n, constant(-LN2_LOW), nearly));
  // Twice the series times 2ⁿ⁻¹, since 2¹²⁸ itself is no float32.
  const series = [5040, 720, 120, 24, 6, 2, 1, 1].map((factorial) => 2 / factorial);
  const scale = op("toExponent", op("addIntegers", rounded, constantBits(126)));
  return op("mul", polynomial(r, series), scale);
}

const SQRT_HALF_BITS = 0x3f3504f3;

/** n ln 2 + 2 atanh((m − 1) / (m + 1)), where x = 2ⁿ · m and √½ ≤ m < √2. */
function log(fn: FunctionBuilder, x: Vector): Vector {
  const isDenormal = fn.keep(op("less", x, constant(2 ** -126)));
  const normal = fn.keep(op("blend", op("mul", x, constant(2 ** 23)), x, isDenormal));
  const shifted = op("subIntegers", normal, constantBits(SQRT_HALF_BITS));
  const exponent = fn.keep(op("fromExponent", shifted));
  const m = fn.keep(op("subIntegers", normal, op("toExponent", exponent)));
  const n = op("sub", op("toFloat", exponent), op("and", isDenormal, constant(23)));
  const s = fn.keep(op("div", op("sub", m, constant(1)), op("add", m, constant(1))));
  const series = polynomial(fn.keep(op("mul", s, s)), [2 / 9, 2 / 7, 2 / 5, 2 / 3, 2]);
  const ordinary = op("multiplyAdd", n, constant(Math.LN2), op("mul", s, series));

  const isOrdinary = op("and", op("less", constant(0), x), op("less", x, constant(Infinity)));
  // The square root agrees with the logarithm on negatives, NaN and infinity.
  const special = op("blend", constant(-Infinity), op("sqrt", x), op("equal", x, constant(0)));
  return op("blend", ordinary, special, isOrdinary);
}

/** The elementwise primitives that are no single operation of the IR. Operands have been kept. */
export const FORMULAS = {
  copy: (_, x) => x,
  neg: (_, x) => op("xor", x, constant(-0)),
  abs: (_, x) => op("and", x, constantBits(0x7fffffff)),
  exp,
  log,
  tanh,
} satisfies Record<string, (fn: FunctionBuilder, x: Vector) => Vector>;
