import assemble from "watr/compile";
import type { ElementwiseOp } from "../../../graph/scalar-ops.js";
import type { Code, FunctionBuilder } from "./function-builder.js";

/** Emits one operation on vectors of four float32 values. Operands are locals. */
type Emitter = (fn: FunctionBuilder, ...operands: Code[]) => Code;

const f32 = (instruction: string, ...operands: Code[]): Code =>
  `(f32x4.${instruction}${operands.join("")})`;
const i32 = (instruction: string, ...operands: Code[]): Code =>
  `(i32x4.${instruction}${operands.join("")})`;

let isRelaxed: boolean | undefined;

export function hasRelaxedSimd(): boolean {
  return (isRelaxed ??= WebAssembly.validate(
    assemble(
      `(func (param v128) (result v128) (f32x4.relaxed_madd ${"(local.get 0)".repeat(3)}))`,
    ) as BufferSource,
  ));
}

/** Calls `emit` as if this runtime had relaxed SIMD or lacked it, for code that will run elsewhere. */
export function withRelaxedSimd<Result>(isPresent: boolean, emit: () => Result): Result {
  const before = isRelaxed;
  isRelaxed = isPresent;
  try {
    return emit();
  } finally {
    isRelaxed = before;
  }
}

/** a · b + c, in one instruction where the runtime has it. */
export function multiplyAdd(a: Code, b: Code, c: Code): Code {
  return hasRelaxedSimd() ? f32("relaxed_madd", a, b, c) : f32("add", c, f32("mul", a, b));
}

/** Takes `a` where the bits of `mask` are set. */
export function blend(mask: Code, a: Code, b: Code): Code {
  return `(v128.bitselect${a}${b}${mask})`;
}

/** Horner's rule; `coefficients` start with the highest power. */
function polynomial(fn: FunctionBuilder, x: Code, [first, second, ...rest]: number[]): Code {
  const next = fn.constant(second);
  const start = first === 1 ? f32("add", x, next) : multiplyAdd(x, fn.constant(first), next);
  return rest.reduce((sum, coefficient) => multiplyAdd(sum, x, fn.constant(coefficient)), start);
}

/** `pmin` and `pmax` are single instructions, and keep a NaN in their first operand. */
function clamp(fn: FunctionBuilder, x: Code, low: number, high: number): Code {
  return fn.keep(f32("pmin", f32("pmax", x, fn.constant(low)), fn.constant(high)));
}

/** Fitted for the least relative error on |x| ≤ 8: under 5·10⁻⁷ in float32. */
const TANH_P = [46.3971576, 11951.1496, 522809.605, 4043272.5];
const TANH_Q = [1, 967.617377, 96374.6312, 1870563.91, 4043272.5];

/** x · P(x²) / Q(x²). Past the fitted range it grows linearly, and the clamp makes it exactly ±1. */
function tanh(fn: FunctionBuilder, x: Code): Code {
  const square = fn.keep(f32("pmin", f32("mul", x, x), fn.constant(64)));
  const numerator = f32("mul", x, polynomial(fn, square, TANH_P));
  return clamp(fn, f32("div", numerator, polynomial(fn, square, TANH_Q)), -1, 1);
}

/** ln 2 in two parts, the first so short that a multiple of it is exact. */
const LN2_HIGH = 355 / 512;
const LN2_LOW = Math.LN2 - LN2_HIGH;
/** Adding this rounds to an integer, which is then in the low bits. */
const ROUNDER = 1.5 * 2 ** 23;

/** 2ⁿ · exp(r), with r = x − n ln 2. Results under 2⁻¹²⁵ become 0, which avoids denormals. */
function exp(fn: FunctionBuilder, given: Code): Code {
  const x = clamp(fn, given, -87.5, 89);
  const rounded = fn.keep(multiplyAdd(x, fn.constant(Math.LOG2E), fn.constant(ROUNDER)));
  const n = fn.keep(f32("sub", rounded, fn.constant(ROUNDER)));
  const r = fn.keep(
    multiplyAdd(n, fn.constant(-LN2_LOW), multiplyAdd(n, fn.constant(-LN2_HIGH), x)),
  );
  // Twice the series times 2ⁿ⁻¹, since 2¹²⁸ itself is no float32.
  const series = [5040, 720, 120, 24, 6, 2, 1, 1].map((factorial) => 2 / factorial);
  const scale = i32("shl", i32("add", rounded, fn.constant(126, "i32")), "(i32.const 23)");
  return f32("mul", polynomial(fn, r, series), scale);
}

const SQRT_HALF_BITS = 0x3f3504f3;

/** n ln 2 + 2 atanh((m − 1) / (m + 1)), where x = 2ⁿ · m and √½ ≤ m < √2. */
function log(fn: FunctionBuilder, x: Code): Code {
  const isDenormal = fn.keep(f32("lt", x, fn.constant(2 ** -126)));
  const normal = fn.keep(blend(isDenormal, f32("mul", x, fn.constant(2 ** 23)), x));
  const shifted = i32("sub", normal, fn.constant(SQRT_HALF_BITS, "i32"));
  const exponent = fn.keep(i32("shr_s", shifted, "(i32.const 23)"));
  const m = fn.keep(i32("sub", normal, i32("shl", exponent, "(i32.const 23)")));
  const n = f32(
    "sub",
    f32("convert_i32x4_s", exponent),
    `(v128.and${isDenormal}${fn.constant(23)})`,
  );
  const s = fn.keep(f32("div", f32("sub", m, fn.constant(1)), f32("add", m, fn.constant(1))));
  const series = polynomial(fn, fn.keep(f32("mul", s, s)), [2 / 9, 2 / 7, 2 / 5, 2 / 3, 2]);
  const ordinary = multiplyAdd(n, fn.constant(Math.LN2), f32("mul", s, series));

  const isOrdinary = `(v128.and${f32("gt", x, fn.constant(0))}${f32("lt", x, fn.constant(Infinity))})`;
  // The square root agrees with the logarithm on negatives, NaN and infinity.
  const special = blend(f32("eq", x, fn.constant(0)), fn.constant(-Infinity), f32("sqrt", x));
  return blend(isOrdinary, ordinary, special);
}

/** Calls one of the module's imported `Math` functions on each lane. */
function host(name: string): Emitter {
  return (_, ...operands) =>
    [0, 1, 2, 3].reduce((vector, lane) => {
      const scalars = operands.map((x) => `(f64.promote_f32(f32x4.extract_lane ${lane}${x}))`);
      return `(f32x4.replace_lane ${lane}${vector}(f32.demote_f64(call $${name}${scalars.join("")})))`;
    }, operands[0]);
}

function instruction(name: string): Emitter {
  return (_, ...operands) => f32(name, ...operands);
}

/** These give a mask of bits, not 0 or 1. */
export const COMPARISONS = {
  equal: instruction("eq"),
  notEqual: instruction("ne"),
  less: instruction("lt"),
  lessEqual: instruction("le"),
};

export const ARITHMETIC: Record<
  Exclude<ElementwiseOp, keyof typeof COMPARISONS | "select">,
  Emitter
> = {
  copy: (_, x) => x,
  // V8 rebuilds the sign mask of f32x4.neg and f32x4.abs at each use.
  neg: (fn, x) => `(v128.xor${x}${fn.constant(-0)})`,
  abs: (fn, x) => `(v128.and${x}${fn.constant(0x7fffffff, "i32")})`,
  sqrt: instruction("sqrt"),
  floor: instruction("floor"),
  ceil: instruction("ceil"),
  trunc: instruction("trunc"),
  round: instruction("nearest"),
  add: instruction("add"),
  sub: instruction("sub"),
  mul: instruction("mul"),
  div: instruction("div"),
  max: instruction("max"),
  min: instruction("min"),
  exp,
  log,
  tanh,
  sin: host("sin"),
  cos: host("cos"),
  asin: host("asin"),
  acos: host("acos"),
  atan2: host("atan2"),
  pow: host("pow"),
};
