import { EngineError, sameShape } from "../../core/index.js";
import { isContiguous, liesWithin, type Step, type View } from "../graph/index.js";

/**
 * Proves that a step's kernel stays inside its buffers, since machine code has no sandbox. A kernel
 * walks only its views, provided that they have the shapes that it takes for granted.
 */
export function checkStep(step: Step): void {
  const views = [...step.reads, ...step.writes];
  const isInside = (view: View): boolean =>
    !view.shape.includes(0) && liesWithin(view, view.node.size);
  if (views.every(isInside) && shapesAgree(step.kind, views)) return;
  const shapes = views.map(({ shape }) => `[${shape.join(", ")}]`).join(", ");
  throw new EngineError(
    `A ${step.kind} on the shapes ${shapes} would reach outside its tensors, so it was not compiled.`,
  );
}

function shapesAgree(kind: Step["kind"], views: readonly View[]): boolean {
  const [a, b, c] = views;
  const are = (...shapes: number[][]): boolean =>
    views.length === 3 && views.every(({ shape }, i) => sameShape(shape, shapes[i])) && hasRows(c);
  switch (kind) {
    case "loop":
      return views.every(({ shape }) => sameShape(shape, a.shape));
    case "matmul": {
      const [[batch, rows, depth], columns] = [a.shape, b.shape[2]];
      const isFloat = views.every(({ node }) => node.dtype === "float32");
      return isFloat && are([batch, rows, depth], [batch, depth, columns], [batch, rows, columns]);
    }
    case "gather": {
      const [[rows, width], [count]] = [a.shape, b.shape];
      const movesAsItIs = isContiguous(a) && isContiguous(c) && a.node.dtype === c.node.dtype;
      return movesAsItIs && are([rows, width], [count], [count, width]);
    }
    case "scatter": {
      const [count, width] = a.shape;
      const isPlain = isContiguous(c) && c.node.dtype === "float32";
      return isPlain && are([count, width], [count], [c.shape[0], width]);
    }
  }
}

/** Whether the elements of the last axis are adjacent. */
function hasRows({ shape, strides }: View): boolean {
  return shape.at(-1) === 1 || strides.at(-1) === 1;
}
