import { apply, concat, flip, isWhole, matmul, reshape } from "../graph/index.js";
import type { Graph, Node, View } from "../graph/index.js";
import { liveNodes } from "./live-nodes.js";
import { rewrite } from "./rewrite.js";

/** With fewer, copying the factors together gains little. */
const MIN_PRODUCTS = 3;

/**
 * Turns A₁B₁ + A₂B₂ + … into one product, of the A's side by side and the B's stacked. A weight that
 * is used at each time step has such a gradient, and each term would cost a pass over all of it.
 */
export function joinProducts(graph: Graph): Graph {
  const summands = summandsOf(graph);
  /** The rebuilt forms of `summands`. */
  const inner = new Set<Node>();
  const termsOf = (sum: Node): View[] => {
    const terms: View[] = [];
    const pending = [...sum.operands];
    for (const view of pending) {
      if (inner.has(view.node) && isSum(view.node)) pending.push(...view.node.operands);
      else terms.push(view);
    }
    return terms;
  };

  return rewrite(graph, (node, original) => {
    if (summands.has(original)) inner.add(node);
    if (inner.has(node) || !isSum(node)) return node;
    const terms = termsOf(node);
    const products = terms.filter((term) => inner.has(term.node) && isShallowProduct(term.node));
    const outline = ({ node }: View): string => `${node.operands[0].shape[1]} ${node.size}`;
    if (products.length < MIN_PRODUCTS || new Set(products.map(outline)).size > 1) return node;

    const { shape } = node.operands[0];
    const joined = reshape(join(products.map((product) => product.node)), shape);
    const others = terms.filter((term) => !products.includes(term));
    const sum = others.reduce((total, term) => apply("add", total, reshape(term, shape)), joined);
    return isWhole(sum) ? sum.node : node;
  });
}

/** The nodes that are read only once, whole, by an addition. */
function summandsOf(graph: Graph): Set<Node> {
  const read = new Set(graph.map(({ value }) => value.node));
  const summands = new Set<Node>();
  for (const reader of liveNodes(graph)) {
    for (const view of reader.operands) {
      if (!read.has(view.node) && isSum(reader) && isWhole(view)) summands.add(view.node);
      else summands.delete(view.node);
      read.add(view.node);
    }
  }
  return summands;
}

function isSum(node: Node): boolean {
  return node.kind === "elementwise" && node.op === "add";
}

/** One whose factors are not much larger than itself. */
function isShallowProduct(node: Node): boolean {
  if (node.kind !== "matmul") return false;
  const [batch, rows, depth] = node.operands[0].shape;
  return batch === 1 && depth <= Math.max(rows, node.size / rows);
}

function join(products: readonly Node[]): View {
  // The backward pass made the last step's first. In forward order, and by rows, the stacked B's are
  // the gradient of an LSTM's input projection, which mergeEqual then builds only once.
  const inOrder = products.toSorted((a, b) => b.id - a.id);
  const stack = (factors: View[]): View => {
    const rows = concat(
      factors.map((factor) => reshape(factor, factor.shape.slice(1))),
      0,
    );
    return reshape(rows, [1, ...rows.shape]);
  };
  return matmul(
    flip(stack(inOrder.map(({ operands }) => flip(operands[0])))),
    stack(inOrder.map(({ operands }) => operands[1])),
  );
}
