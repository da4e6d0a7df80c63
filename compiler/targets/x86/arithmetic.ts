// The IR's vector operations. Where x86 treats NaN or a signed zero otherwise, several instructions mend that.
import { constant, type Vector, type VectorOp } from "../../kernels/ir.js";
import { X86, type Form } from "./forms.js";
import type { Listing } from "./listing.js";
import { MASK, Register, type Operand } from "./operands.js";

/** Evaluates the IR's vectors. */
export interface Values {
  readonly code: Listing;
  inRegister(value: Vector): Register;
  /** May leave it in memory. */
  operand(value: Vector): Operand;
}

/** `into` is where the result is wanted. It may be an operand, and the result may be elsewhere. */
type Selector = (values: Values, operands: readonly Vector[], into?: Register) => Register;

const PREDICATES = { equal: 0, less: 1, lessEqual: 2, unordered: 3, notEqual: 4, atLeast: 13 };
/** Ways to round, with the bit that keeps quiet about inexact results. */
const ROUNDING = { round: 8, floor: 9, ceil: 10, trunc: 11 };
/** The truth table of "first ? second : third". */
const CHOOSE = 0xca;

function unary(form: Form, immediate?: number): Selector {
  return (values, [a]) => values.code.make(form, undefined, values.operand(a), immediate);
}

function binary(form: Form, first = 0): Selector {
  return (values, operands, into) => {
    const { code } = values;
    const a = values.inRegister(operands[first]);
    return code.make(form, a, values.operand(operands[1 - first]), 0, code.size, into);
  };
}

function shift(form: Form): Selector {
  return (values, [a]) => {
    const [source, result] = [values.inRegister(a), new Register(true)];
    values.code.add(form, values.code.size, undefined, result, source, 23);
    return result;
  };
}

function compare(code: Listing, predicate: number, a: Register, b: Operand): Register {
  if (code.size < 64) return code.make(X86.cmpps, a, b, predicate);
  code.add(X86.cmpps, 64, MASK, a, b, predicate);
  return code.make(X86.pmovm2d, undefined, MASK);
}

function comparison(predicate: number): Selector {
  return (values, [a, b]) =>
    compare(values.code, predicate, values.inRegister(a), values.operand(b));
}

/** A register that holds `value` and may be written over. */
function expendable(values: Values, value: Vector): Register {
  const register = values.inRegister(value);
  return value.kind === "local" ? values.code.make(X86.movups, undefined, register) : register;
}

const multiplyAdd: Selector = (values, [a, b, c], into) => {
  const { code } = values;
  if (into && c.kind === "local" && values.inRegister(c) === into)
    return code.make(X86.fmadd231ps, values.inRegister(a), values.operand(b), 0, code.size, into);
  const [spent, other] = a.kind === "local" ? [b, a] : [a, b];
  const product = expendable(values, spent);
  return code.make(
    X86.fmadd213ps,
    values.inRegister(other),
    values.operand(c),
    0,
    code.size,
    product,
  );
};

const blend: Selector = (values, [a, b, mask]) => {
  const { code } = values;
  const [chosen, otherwise] = [values.inRegister(a), values.operand(b)];
  if (code.size === 64)
    return code.make(X86.pternlogd, chosen, otherwise, CHOOSE, 64, expendable(values, mask));
  const change = code.make(
    X86.andps,
    code.make(X86.xorps, chosen, otherwise),
    values.operand(mask),
  );
  return code.make(X86.xorps, change, otherwise);
};

/** x86 gives the second operand for a NaN or for two zeros, so these take it both ways round. */
const min: Selector = (values, operands) => {
  const { code } = values;
  const [a, b] = operands.map((operand) => values.inRegister(operand));
  return code.make(X86.orps, code.make(X86.minps, a, b), code.make(X86.minps, b, a));
};

const max: Selector = (values, operands) => {
  const { code } = values;
  const [a, b] = operands.map((operand) => values.inRegister(operand));
  const larger = code.make(X86.andps, code.make(X86.maxps, a, b), code.make(X86.maxps, b, a));
  return code.make(X86.orps, larger, compare(code, PREDICATES.unordered, a, b));
};

/** x86 gives the least integer for NaN and for whatever does not fit. */
const toInteger: Selector = (values, [given]) => {
  const { code } = values;
  const x = values.inRegister(given);
  const number = code.make(X86.andps, x, compare(code, PREDICATES.equal, x, x));
  const isTooLarge = compare(code, PREDICATES.atLeast, x, values.operand(constant(2 ** 31)));
  return code.make(X86.xorps, code.make(X86.cvttps2dq, undefined, number), isTooLarge);
};

export const SELECTORS: Record<VectorOp, Selector> = {
  add: binary(X86.addps),
  sub: binary(X86.subps),
  mul: binary(X86.mulps),
  div: binary(X86.divps),
  sqrt: unary(X86.sqrtps),
  floor: unary(X86.roundps, ROUNDING.floor),
  ceil: unary(X86.roundps, ROUNDING.ceil),
  trunc: unary(X86.roundps, ROUNDING.trunc),
  round: unary(X86.roundps, ROUNDING.round),
  multiplyAdd,
  max,
  min,
  raiseTo: binary(X86.maxps, 1),
  lowerTo: binary(X86.minps, 1),
  equal: comparison(PREDICATES.equal),
  notEqual: comparison(PREDICATES.notEqual),
  less: comparison(PREDICATES.less),
  lessEqual: comparison(PREDICATES.lessEqual),
  and: binary(X86.andps),
  andNot: binary(X86.andnps, 1),
  xor: binary(X86.xorps),
  blend,
  addIntegers: binary(X86.paddd),
  subIntegers: binary(X86.psubd),
  toExponent: shift(X86.pslld),
  fromExponent: shift(X86.psrad),
  toFloat: unary(X86.cvtdq2ps),
  toInteger,
  zipLow: binary(X86.unpcklps),
  zipHigh: binary(X86.unpckhps),
};

/** Picks of four, two bits each, that swap neighbours or pairs. */
const [NEIGHBOURS, PAIRS] = [0b10_11_00_01, 0b01_00_11_10];

export function swapLanes(code: Listing, vector: Register, distance: number): Register {
  const picks = distance === 1 || distance === 4 ? NEIGHBOURS : PAIRS;
  if (distance < 4) return code.make(X86.permilps, undefined, vector, picks);
  if (code.size === 64) return code.make(X86.shuff32x4, vector, vector, picks);
  return code.make(X86.perm2f128, vector, vector, 1);
}
