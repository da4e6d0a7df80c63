import { createNode, type Graph, type Node, type View } from "../graph/graph.js";
import { liveNodes } from "./live-nodes.js";

/** Rebuilds a graph, with each node swapped for one that has the same result. */
export function rewrite(graph: Graph, replace: (node: Node, original: Node) => Node): Graph {
  const replacements = new Map<Node, Node>();
  const redirect = ({ shape, strides, offset, node }: View): View => ({
    shape,
    strides,
    offset,
    node: replacements.get(node)!,
  });
  for (const node of liveNodes(graph)) {
    const rebuilt =
      node.kind === "slot"
        ? node
        : createNode(node, node.operands.map(redirect), node.size, node.dtype);
    replacements.set(node, replace(rebuilt, node));
  }
  return graph.map(({ target, value }) => ({ target, value: redirect(value) }));
}
