import type { ElementwiseOp } from "../../../graph/scalar-ops.js";
import type { Code } from "./shader.js";

// WGSL may assume that no value is NaN or infinite, and may flush denormals, so whatever decides
// by a value looks at its bits. Its own exp, log and sin may be right to as few as 11 bits.

/** A float32 of any value. Written as a literal, NaN or an infinity would not compile. */
export function constant(value: number): Code {
  return `from_bits(${new Uint32Array(Float32Array.of(value).buffer)[0]})`;
}

const NAN = constant(NaN);

/** Horner's rule; `coefficients` start with the lowest power. */
function polynomial(x: Code, coefficients: readonly number[]): Code {
  return coefficients.map(String).reduceRight((sum, term) => `(${term} + ${x} * ${sum})`);
}

const reciprocals = (...divisors: number[]): number[] => divisors.map((divisor) => 1 / divisor);

/** ln 2 and π/2 in parts, the first so short that their multiples are exact. */
const LN2_HIGH = 355 / 512;
const HALF_PI = [201 / 128, 2029 / 2 ** 22, Math.PI / 2 - 201 / 128 - 2029 / 2 ** 22];

/** Functions by name: the parameters, the result's type and the body. */
const FUNCTIONS: Record<string, Code> = {
  // A compiler that could see the value would turn x · 0 into 0, and lose a NaN.
  from_bits: `(bits: u32) -> f32 { return bitcast<f32>(bits | uniforms.zero.x); }`,
  magnitude: `(x: f32) -> i32 { return bitcast<i32>(x) & 0x7fffffff; }`,
  negated: `(x: f32) -> f32 { return bitcast<f32>(bitcast<u32>(x) ^ 0x80000000); }`,
  has_sign: `(x: f32) -> bool { return bitcast<i32>(x) < 0; }`,
  is_nan: `(x: f32) -> bool { return magnitude(x) > 0x7f800000; }`,
  is_finite: `(x: f32) -> bool { return magnitude(x) < 0x7f800000; }`,
  are_numbers: `(a: f32, b: f32) -> bool { return max(magnitude(a), magnitude(b)) <= 0x7f800000; }`,
  // An integer that sorts as the float does.
  rank: `(x: f32) -> i32 { return select(magnitude(x), -magnitude(x), has_sign(x)); }`,
  is_equal: `(a: f32, b: f32) -> bool { return are_numbers(a, b) & (rank(a) == rank(b)); }`,
  is_less: `(a: f32, b: f32) -> bool { return are_numbers(a, b) & (rank(a) < rank(b)); }`,
  larger: `(a: f32, b: f32) -> f32 { return select(a, b, is_nan(b) | is_less(a, b)); }`,
  smaller: `(a: f32, b: f32) -> f32 { return select(a, b, is_nan(b) | is_less(b, a)); }`,
  to_integer: `(x: f32) -> i32 { return select(i32(x), 0, is_nan(x)); }`,

  // From 2²³ on, every float32 is whole.
  if_fraction: `(x: f32, whole: f32) -> f32 { return select(x, whole, magnitude(x) < 0x4b000000); }`,
  round_down: `(x: f32) -> f32 {
    return if_fraction(x, select(floor(x), -1, has_sign(x) & (magnitude(x) > 0) & (x > -1)));
  }`,

  square_root: `(x: f32) -> f32 {
    let root = select(x, sqrt(x), is_finite(x) & (magnitude(x) >= 0x800000));
    return select(root, ${NAN}, rank(x) < 0);
  }`,

  // 2ⁿ · exp(r), with r = x − n ln 2. Results under 2⁻¹²⁵ become 0, as on the wasm engine.
  exponential: `(given: f32) -> f32 {
    let x = smaller(larger(given, -87.5), 89);
    let n = round(x * ${Math.LOG2E});
    let r = x - n * ${LN2_HIGH} - n * ${Math.LN2 - LN2_HIGH};
    let series = ${polynomial("r", reciprocals(1, 1, 2, 6, 24, 120, 720, 5040))};
    return select(2 * series * bitcast<f32>((i32(n) + 126) << 23), given, is_nan(given));
  }`,

  // n ln 2 + 2 atanh((m − 1) / (m + 1)), where x = 2ⁿ · m and √½ ≤ m < √2.
  logarithm: `(x: f32) -> f32 {
    let is_denormal = magnitude(x) < 0x800000;
    let bits = bitcast<i32>(select(x, f32(magnitude(x)), is_denormal));
    let exponent = (bits - 0x3f3504f3) >> 23;
    let m = bitcast<f32>(bits - (exponent << 23));
    let s = (m - 1) / (m + 1);
    let square = s * s;
    let n = f32(exponent - select(0, 149, is_denormal));
    let ordinary = n * ${Math.LN2} + 2 * s * ${polynomial("square", reciprocals(1, 3, 5, 7, 9))};
    let special = select(${NAN}, ${constant(-Infinity)}, rank(x) == 0);
    return select(special, select(x, ordinary, is_finite(x)), rank(x) > 0);
  }`,

  // Lambert's continued fraction near zero, where the formula with exp would cancel.
  hyperbolic_tangent: `(x: f32) -> f32 {
    let square = x * x;
    let near = x * ${polynomial("square", [945, 105, 1])} / ${polynomial("square", [945, 420, 15])};
    let far = 1 - 2 / (exponential(2 * smaller(abs(x), 10)) + 1);
    return select(select(far, -far, has_sign(x)), near, is_less(abs(x), 0.8));
  }`,

  // sin(x + quarters · π/2)
  sine: `(x: f32, quarters: i32) -> f32 {
    let n = round(x * ${2 / Math.PI});
    let r = clamp(x${HALF_PI.map((part) => ` - n * ${part}`).join("")}, -1, 1);
    let square = r * r;
    let odd = r * ${polynomial("square", reciprocals(1, -6, 120, -5040, 362880))};
    let even = ${polynomial("square", reciprocals(1, -2, 24, -720, 40320))};
    let quadrant = i32(n) + quarters;
    let y = select(odd, even, (quadrant & 1) != 0);
    return select(${NAN}, select(y, -y, (quadrant & 2) != 0), is_finite(x));
  }`,

  // Brings the ratio under tan(π/8), where the series is short.
  angle: `(y: f32, x: f32) -> f32 {
    let is_steep = magnitude(y) > magnitude(x);
    let slope = abs(select(y, x, is_steep) / select(x, y, is_steep));
    let ratio = select(slope, f32(magnitude(x) != 0), magnitude(y) == magnitude(x));
    let is_wide = ratio > ${Math.SQRT2 - 1};
    let t = select(ratio, (ratio - 1) / (ratio + 1), is_wide);
    let square = t * t;
    var a = t * ${polynomial("square", reciprocals(1, -3, 5, -7, 9, -11, 13, -15))};
    a = select(a, ${Math.PI / 4} + a, is_wide);
    a = select(a, ${Math.PI / 2} - a, is_steep);
    a = select(a, ${Math.PI} - a, has_sign(x));
    return select(${NAN}, select(a, -a, has_sign(y)), are_numbers(x, y));
  }`,
  other_leg: `(x: f32) -> f32 { return square_root((1 - x) * (1 + x)); }`,

  power: `(x: f32, y: f32) -> f32 {
    let size = exponential(y * logarithm(bitcast<f32>(magnitude(x))));
    let is_whole = is_equal(if_fraction(y, trunc(y)), y);
    let is_odd = is_whole & (magnitude(y) < 0x4b800000) & ((i32(y) & 1) != 0);
    let value = select(size, -size, is_odd & has_sign(x));
    let is_complex = (rank(x) < 0) & is_finite(x) & !is_whole;
    return select(select(select(value, ${NAN}, is_complex), x, is_equal(y, 1)), 1, rank(y) == 0);
  }`,
};

/** The definitions of the functions that `code` calls, and of those that they call. */
export function mathFor(code: Code): Code {
  const calledBy = (caller: Code): string[] =>
    (caller.match(/\w+(?=\()/g) ?? []).filter((name) => Object.hasOwn(FUNCTIONS, name));
  const names = new Set(calledBy(code));
  for (const name of names) for (const callee of calledBy(FUNCTIONS[name])) names.add(callee);
  return [...names].map((name) => `fn ${name}${FUNCTIONS[name]}`).join("\n");
}

/** Each primitive on f32 variables. */
export const OPERATIONS: Record<ElementwiseOp, (...operands: Code[]) => Code> = {
  copy: (x) => x,
  neg: (x) => `negated(${x})`,
  abs: (x) => `bitcast<f32>(magnitude(${x}))`,
  sqrt: (x) => `square_root(${x})`,
  floor: (x) => `round_down(${x})`,
  ceil: (x) => `-round_down(negated(${x}))`,
  trunc: (x) => `if_fraction(${x}, trunc(${x}))`,
  round: (x) => `if_fraction(${x}, round(${x}))`,
  exp: (x) => `exponential(${x})`,
  log: (x) => `logarithm(${x})`,
  tanh: (x) => `hyperbolic_tangent(${x})`,
  sin: (x) => `sine(${x}, 0)`,
  cos: (x) => `sine(${x}, 1)`,
  asin: (x) => `angle(${x}, other_leg(${x}))`,
  acos: (x) => `angle(other_leg(${x}), ${x})`,
  atan2: (y, x) => `angle(${y}, ${x})`,
  pow: (x, y) => `power(${x}, ${y})`,
  add: (a, b) => `${a} + ${b}`,
  sub: (a, b) => `${a} - ${b}`,
  mul: (a, b) => `${a} * ${b}`,
  div: (a, b) => `${a} / ${b}`,
  max: (a, b) => `larger(${a}, ${b})`,
  min: (a, b) => `smaller(${a}, ${b})`,
  equal: (a, b) => `f32(is_equal(${a}, ${b}))`,
  notEqual: (a, b) => `f32(!is_equal(${a}, ${b}))`,
  less: (a, b) => `f32(is_less(${a}, ${b}))`,
  lessEqual: (a, b) => `f32(is_less(${a}, ${b}) | is_equal(${a}, ${b}))`,
  select: (condition, a, b) => `select(${b}, ${a}, magnitude(${condition}) != 0)`,
};
