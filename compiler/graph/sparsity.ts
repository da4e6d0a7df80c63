import { uniformValue } from "./constants.js";
import type { View } from "./graph.js";

/** How many operations back to look for a ReLU. */
const MAX_DISTANCE = 4;

/** Whether to expect many zeros: after a ReLU, and in the gradient that passes back through one. */
export function isSparse({ node }: View, distance = MAX_DISTANCE): boolean {
  if (distance === 0) return false;
  const isSparseOperand = (operand: View): boolean => isSparse(operand, distance - 1);
  if (node.kind === "assemble") return !node.overlaps && node.operands.every(isSparseOperand);
  if (node.kind !== "elementwise") return false;
  switch (node.op) {
    case "max":
      return node.operands.some((operand) => uniformValue(operand) === 0);
    case "select":
      // `Step` gives the ReLU's own zeros where it is not 1.
      return node.operands.slice(1).some(isSparseOperand);
    case "copy":
    case "mul":
      return node.operands.some(isSparseOperand);
    default:
      return false;
  }
}
