import { mergeAxes, type Graph, type Layout, type Node } from "../graph/index.js";
import { rewrite } from "./rewrite.js";

/** Larger constants are rarely equal, and costly to compare. */
const MAX_COMPARED = 1024;
/** A larger copy is cheaper to make again than to keep, by when it has left the cache. */
const MAX_SHARED_COPY = 2 ** 16;

/** Computes once what the graph computes twice, as TF.js's gradients often do. */
export function mergeEqual(graph: Graph): Graph {
  const seen = new Map<string, Node>();
  return rewrite(graph, (node) => {
    const key = keyOf(node);
    if (!seen.has(key)) seen.set(key, node);
    return seen.get(key)!;
  });
}

function keyOf(node: Node): string {
  const operands = node.kind === "elementwise" ? mergeAxes(node.operands) : node.operands;
  const edges = operands.map((view) => `${view.node.id}${layoutKey(view)}`).join(" ");
  return `${node.kind} ${node.size} ${detailsOf(node)} ${edges}`;
}

function detailsOf(node: Node): string | number {
  switch (node.kind) {
    case "slot":
      return node.id;
    case "constant":
      return node.size > MAX_COMPARED ? node.id : new Int32Array(node.data.buffer).join();
    case "elementwise":
      return node.op === "copy" && node.size > MAX_SHARED_COPY ? node.id : node.op;
    case "reduce":
      return `${node.op} ${node.axes.join()}`;
    case "assemble":
      return `${node.overlaps} ${node.places.map(layoutKey).join(" ")}`;
    default:
      return "";
  }
}

function layoutKey({ shape, strides, offset }: Layout): string {
  return `[${shape.join()}|${strides.join()}|${offset}]`;
}
