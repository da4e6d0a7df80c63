import type { PortableGraph, PortableNode } from "./portable-graph.js";

/** The first kernel that makes one row's result depend on the others. */
export function findRowMixing({ nodes, tensors }: PortableGraph): string | undefined {
  const batchAxes = (tensor: number): boolean[] =>
    tensors[tensor].shape.map((size) => typeof size !== "number");
  const mostIn = (list: readonly number[]): number =>
    list.reduce((most, tensor) => Math.max(most, batchAxes(tensor).filter(Boolean).length), 0);

  return nodes.find((node) => {
    const after = mostIn(node.outputs);
    const foldsRows = after === 0 && mostIn(Object.values(node.inputs)) > 0;
    const pairsRows = after > 1;
    return foldsRows || pairsRows || runsAlongBatch(node, batchAxes(node.outputs[0]));
  })?.kernel;
}

/** These kernels keep their input's shape, and TF.js's default axes for them include the batch. */
function runsAlongBatch({ kernel, attrs }: PortableNode, batchAxes: readonly boolean[]): boolean {
  if (kernel === "TopK") return batchAxes.at(-1)!;
  if (!["Cumsum", "Cumprod", "Reverse"].includes(kernel)) return false;
  const axes = [attrs.axis ?? attrs.dims ?? [...batchAxes.keys()]].flat() as number[];
  return axes.some((axis) => batchAxes.at(axis));
}
