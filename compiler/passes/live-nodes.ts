import type { Graph, Node } from "../graph/graph.js";

/** The nodes that the outputs depend on, operands first. All others are dead and never seen again. */
export function liveNodes(graph: Graph): Node[] {
  const live = new Set(graph.map(({ value }) => value.node));
  // A Set's iterator also visits what is added on the way.
  for (const node of live) for (const operand of node.operands) live.add(operand.node);
  return [...live].sort((a, b) => a.id - b.id);
}
