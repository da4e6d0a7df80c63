import { copy, matmul, type Graph, type Node, type View } from "../graph/index.js";
import { liveNodes } from "./live-nodes.js";
import { rewrite } from "./rewrite.js";

const MIN_USES = 3;

/**
 * Lays out once a transposed matrix that many products multiply by, as each step of a recurrent
 * layer's backward pass does. Otherwise each of them would transpose it for itself.
 */
export function shareTransposes(graph: Graph): Graph {
  const uses = new Map<string, number>();
  for (const node of liveNodes(graph)) {
    const key = transposedFactor(node);
    if (key) uses.set(key, (uses.get(key) ?? 0) + 1);
  }
  if (![...uses.values()].some((count) => count >= MIN_USES)) return graph;
  const copies = new Map<string, View>();
  return rewrite(graph, (node, original) => {
    const key = transposedFactor(original);
    if (!key || uses.get(key)! < MIN_USES) return node;
    const [a, b] = node.operands;
    if (!copies.has(key)) copies.set(key, copy(b));
    return matmul(a, copies.get(key)!).node;
  });
}

/** Identifies a product's right factor, if its rows are not contiguous. */
function transposedFactor(node: Node): string | undefined {
  if (node.kind !== "matmul") return undefined;
  const { node: source, shape, strides, offset } = node.operands[1];
  return strides[2] > 1 ? `${source.id} ${offset} ${shape.join()} ${strides.join()}` : undefined;
}
