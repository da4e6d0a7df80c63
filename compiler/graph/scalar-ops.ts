/** What each elementwise primitive means. Engines implement them, and constants fold by them. */
export const ELEMENTWISE = {
  copy: (x: number) => x,
  neg: (x: number) => -x,
  abs: Math.abs,
  sqrt: Math.sqrt,
  floor: Math.floor,
  ceil: Math.ceil,
  trunc: Math.trunc,
  /** Halves go to the even neighbour. */
  round: (x: number) => (Math.abs(x % 1) === 0.5 ? 2 * Math.round(x / 2) : Math.round(x)),
  exp: Math.exp,
  log: Math.log,
  tanh: Math.tanh,
  sin: Math.sin,
  cos: Math.cos,
  asin: Math.asin,
  acos: Math.acos,
  atan2: Math.atan2,
  pow: Math.pow,
  add: (a: number, b: number) => a + b,
  sub: (a: number, b: number) => a - b,
  mul: (a: number, b: number) => a * b,
  div: (a: number, b: number) => a / b,
  max: (a: number, b: number) => Math.max(a, b),
  min: (a: number, b: number) => Math.min(a, b),
  equal: (a: number, b: number) => Number(a === b),
  notEqual: (a: number, b: number) => Number(a !== b),
  less: (a: number, b: number) => Number(a < b),
  lessEqual: (a: number, b: number) => Number(a <= b),
  select: (condition: number, a: number, b: number) => (condition !== 0 ? a : b),
} satisfies Record<string, (...operands: number[]) => number>;

export type ElementwiseOp = keyof typeof ELEMENTWISE;

/** The value that each reduction starts from. */
export const REDUCE_START = { add: 0, mul: 1, max: -Infinity, min: Infinity };

export type ReduceOp = keyof typeof REDUCE_START;
