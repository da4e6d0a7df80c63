import { apply, contiguous, copy, reduce, reshape } from "../graph/build.js";
import type { Graph, View } from "../graph/graph.js";
import { flip, isWhole, range, slice } from "../graph/layout.js";
import { rewrite } from "./rewrite.js";

/** With fewer columns, a product's tiles would be mostly empty. */
const MIN_COLUMNS = 4;
/** With fewer terms in each sum, a tile would do little more than store itself. */
const MIN_DEPTH = 3;

/**
 * Writes thin matrix products, such as a policy's heads and their gradients, as elementwise work and
 * sums. Those can run along the hidden axis, and fuse with their neighbours.
 */
export function expandThinProducts(graph: Graph): Graph {
  return rewrite(graph, (node) => {
    if (node.kind !== "matmul") return node;
    const expanded = expand(node.operands[0], node.operands[1]);
    if (!expanded) return node;
    return (isWhole(expanded) ? expanded : copy(expanded)).node;
  });
}

function expand(a: View, b: View): View | undefined {
  const [batch, rows, depth] = a.shape;
  const columns = b.shape[2];
  if (depth < MIN_DEPTH) {
    const bRows = b.strides[2] > 1 ? copy(b) : b;
    return range(depth)
      .map((k) => apply("mul", slice(a, 2, k, 1), slice(bRows, 1, k, 1)))
      .reduce((sum, term) => apply("add", sum, term));
  }
  if (columns >= MIN_COLUMNS) return undefined;

  const bColumns = flip(b);
  const left = reshape(a, [batch, rows, 1, depth]);
  const right = reshape(a.strides[2] === 1 ? contiguous(bColumns) : bColumns, [
    batch,
    1,
    columns,
    depth,
  ]);
  return reduce("add", apply("mul", left, right), [3]);
}
