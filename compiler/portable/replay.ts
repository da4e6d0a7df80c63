import { EngineError, sameShape, mapValues } from "../../core/index.js";
import { tf } from "../tf.js";
import { checkGraph } from "./check-graph.js";
import { attrsForRows, forRows, type PortableGraph } from "./portable-graph.js";

type Named = Readonly<Record<string, tf.Tensor | undefined>>;

/** The numbers of rows that each graph has been checked for. */
const checked = new WeakMap<PortableGraph, Set<number>>();

/** Calls a graph's kernels on TF.js's active backend, so that it can be compiled like any function. */
export function replayGraph(
  graph: PortableGraph,
  rows: number,
  given: { inputs: Named; parameters: Named },
): Record<string, tf.Tensor> {
  const sizes = checked.get(graph) ?? new Set<number>();
  if (!sizes.has(rows)) checkGraph(graph, rows);
  checked.set(graph, sizes.add(rows));

  const tensors: tf.Tensor[] = [];
  const shapeOf = (tensor: number): number[] => [...forRows(graph.tensors[tensor].shape, rows)];
  for (const part of ["inputs", "parameters"] as const) {
    for (const [name, tensor] of Object.entries(graph[part])) {
      const value = given[part][name];
      if (!(value instanceof tf.Tensor) || !sameShape(value.shape, shapeOf(tensor))) {
        throw new EngineError(
          `The network's graph needs "${name}" with the shape [${shapeOf(tensor).join(", ")}].`,
        );
      }
      tensors[tensor] = tf.cast(value, graph.tensors[tensor].dtype);
    }
  }
  for (const { tensor, values } of graph.constants) {
    tensors[tensor] = tf.cast(tf.tensor(values, shapeOf(tensor)), graph.tensors[tensor].dtype);
  }
  for (const node of graph.nodes) {
    const named = mapValues(node.inputs, (tensor) => tensors[tensor]);
    const inputs = "0" in named ? Object.values(named) : named;
    const results = tf
      .engine()
      .runKernel(node.kernel, inputs as never, attrsForRows(node, rows) as never);
    [results].flat().forEach((result, i) => (tensors[node.outputs[i]] = result));
  }
  return mapValues(graph.outputs, (tensor) => tensors[tensor]);
}
