import { filled, uniformValue } from "../graph/constants.js";
import type { View } from "../graph/graph.js";
import { ELEMENTWISE, type ElementwiseOp } from "../graph/scalar-ops.js";

/**
 * The result of an elementwise operation, where constants settle it without a node. It runs as each
 * node is built, since the answer may be any view. `x · 0` stays: it must keep a NaN.
 */
export function foldConstants(op: ElementwiseOp, operands: readonly View[]): View | undefined {
  const values = operands.map(uniformValue);
  if (values.every((value) => value !== undefined)) {
    const evaluate: (...operands: number[]) => number = ELEMENTWISE[op];
    return filled(evaluate(...values), operands[0].shape);
  }
  if (op === "select")
    return values[0] === undefined ? undefined : operands[values[0] !== 0 ? 1 : 2];

  const neutral = NEUTRAL[op];
  if (neutral === undefined) return undefined;
  if (values[1] === neutral) return operands[0];
  return values[0] === neutral && (op === "add" || op === "mul") ? operands[1] : undefined;
}

/** The right operand that leaves the left one as it is. */
const NEUTRAL: Partial<Record<ElementwiseOp, number>> = { add: 0, sub: 0, mul: 1, div: 1, pow: 1 };
