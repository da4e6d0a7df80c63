import { COPY, createNode, isWhole, viewOf, type Step, type View } from "../graph/index.js";

/**
 * A program sees its inputs as they were before the run. Where a slot would be overwritten while its
 * old values are still needed, this writes to a spare buffer and copies that over at the end.
 */
export function protectInputs(steps: readonly Step[]): Step[] {
  const copies: Step[] = [];
  const protect = (target: View, position: number): View => {
    const slot = target.node;
    if (slot.kind !== "slot") return target;
    const isNeeded = steps
      .slice(position)
      .some(({ reads }, later) =>
        reads.some((read) => read.node === slot && (later > 0 || !isWhole(read))),
      );
    if (!isNeeded) return target;

    const spare = createNode({ kind: "elementwise", op: "copy" }, [], slot.size);
    copies.push({ kind: "loop", ...COPY, reads: [viewOf(spare)], writes: [viewOf(slot)] });
    return { ...target, node: spare };
  };
  const safe = steps.map((step, position) => ({
    ...step,
    writes: step.writes.map((target) => protect(target, position)),
  }));
  return [...safe, ...copies];
}
