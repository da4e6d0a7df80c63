import { sizeOf } from "../../../core/arrays.js";
import { COPY, createNode, viewOf, type Step } from "../../graph/index.js";
import type { ReduceOp } from "../../graph/scalar-ops.js";
import { countTiles } from "./wgsl/matmul.js";

/** A step that writes `parts` partial results, one after the other, to its first write. */
export type GpuStep = Step & { readonly parts: number };

/** Enough to fill a large GPU. They are fixed, so that the order of a sum depends on shapes alone. */
const ENOUGH = { threads: 65_536, tiles: 256 };
/** A shorter part would cost more in its extra dispatch than it saves. */
const MIN_TERMS = { reduction: 32, product: 256 };

/**
 * Cuts long sums with few results, such as a gradient's norm or a filter's gradient, into parts that
 * run side by side, and adds a step that combines them. No float is ever added atomically.
 */
export function splitSums(steps: readonly Step[]): GpuStep[] {
  return steps.flatMap(split);
}

function split(step: Step): GpuStep[] {
  const [target, ...others] = step.writes;
  if (step.kind === "matmul") {
    const useful = Math.ceil(ENOUGH.tiles / countTiles(target.shape));
    return inParts(sizeOf(target.shape), "add", useful, step.reads[0].shape[2] / MIN_TERMS.product);
  }
  if (step.kind === "loop" && step.reduce) {
    const results = sizeOf(target.shape.filter((_, axis) => target.strides[axis] !== 0));
    const possible = sizeOf(target.shape) / results / MIN_TERMS.reduction;
    return inParts(results, step.reduce, Math.ceil(ENOUGH.threads / results), possible);
  }
  return [{ ...step, parts: 1 }];

  function inParts(results: number, reduce: ReduceOp, useful: number, possible: number): GpuStep[] {
    const parts = Math.min(useful, Math.floor(possible));
    if (parts <= 2) return [{ ...step, parts: 1 }];
    const node = createNode({ kind: "elementwise", op: "copy" }, [], parts * results);
    const shape = [parts, results];
    const writes = [{ ...target, shape, strides: [0, 1] }];
    return [
      { ...step, parts, writes: [{ ...target, node, offset: 0 }, ...others] },
      ...split({ kind: "loop", ...COPY, reduce, reads: [viewOf(node, shape)], writes }),
    ];
  }
}
