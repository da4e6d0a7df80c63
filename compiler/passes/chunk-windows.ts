import { sizeOf } from "../../core/arrays.js";
import { concat, copy, matmul, overlapAdd, reduce, reshape } from "../graph/build.js";
import type { Graph, Node, View } from "../graph/graph.js";
import { flip, isWhole, range, slice } from "../graph/layout.js";
import { isSparse } from "../graph/sparsity.js";
import type { Target } from "../kernels/target.js";
import { rewrite } from "./rewrite.js";

/** Each chunk makes a gradient of the whole filter, which past this many floats costs more than it saves. */
const MAX_FILTER = 2 ** 18;

/**
 * A convolution's matrix of windows is many times the size of its images. This works through it a
 * few images at a time, so that it never exists as a whole, and threads can take a chunk each.
 */
export function chunkWindows(graph: Graph, target: Target): Graph {
  return rewrite(graph, (node) => {
    const [first, second] = node.operands;
    if (!first || first.node.size < 2 * target.chunk) return node;
    if (node.kind === "matmul") return chunkProduct(first, second, target)?.node ?? node;
    return chunkOverlaps(node, target)?.node ?? node;
  });
}

/** The output, where windows are the rows of `a`; or the filter's gradient, where they are its columns. */
function chunkProduct(a: View, b: View, target: Target): View | undefined {
  if (a.node.kind !== "elementwise" || a.node.op !== "copy" || a.shape[0] > 1) return undefined;
  const flipped = !isWhole(a);
  const matrix = flipped ? flip(a) : a;
  const [windows] = a.node.operands;
  const rowsPerImage = matrix.shape[1] / windows.shape[0];
  if (!isWhole(matrix) || windows.shape[0] === 1 || !Number.isInteger(rowsPerImage))
    return undefined;
  if (flipped && a.shape[1] * b.shape[2] > MAX_FILTER) return undefined;

  const parts = chunks(windows, target).map(([start, count]) => {
    const height = count * rowsPerImage;
    const rows = reshape(copy(slice(windows, 0, start, count)), [1, height, matrix.shape[2]]);
    return [rows, flipped ? slice(b, 1, start * rowsPerImage, height) : b];
  });
  if (!flipped)
    return concat(
      parts.map(([rows, filter]) => matmul(rows, filter)),
      1,
    );
  if (!target.skipsZeros || !isSparse(b)) return sumOfProducts(parts);
  // Only the zeros of a left factor are skipped.
  return copy(flip(sumOfProducts(parts.map((pair) => pair.toReversed()))));
}

/** Σ leftᵀ · right. */
function sumOfProducts(pairs: readonly View[][]): View {
  const products = pairs.map(([left, right]) => matmul(flip(left), right));
  return reduce("add", concat(products, 0), [0]);
}

/** The images' gradient: a product whose rows are summed into the pixels of their windows. */
function chunkOverlaps(node: Node, target: Target): View | undefined {
  if (node.kind !== "assemble" || !node.overlaps) return undefined;
  const [[windows], [place]] = [node.operands, node.places];
  if (windows.node.kind !== "matmul" || !isWhole(windows)) return undefined;
  const [a, b] = windows.node.operands;
  const rowsPerImage = a.shape[1] / windows.shape[0];
  if (a.shape[0] > 1 || !Number.isInteger(rowsPerImage)) return undefined;

  const images = chunks(windows, target).map(([start, count]) => {
    const product = matmul(slice(a, 1, start * rowsPerImage, count * rowsPerImage), b);
    const part = slice(place, 0, 0, count);
    return overlapAdd(reshape(product, part.shape), part, [count * place.strides[0]]);
  });
  return concat(images, 0);
}

/** The first image of each chunk, and how many it has. */
function chunks({ shape: [images, ...image] }: View, { chunk }: Target): [number, number][] {
  const size = Math.max(1, Math.floor(chunk / sizeOf(image)));
  return range(Math.ceil(images / size)).map((i) => [i * size, Math.min(size, images - i * size)]);
}
