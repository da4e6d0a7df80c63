import { checkGraph, invalid } from "../../../compiler/portable/check-graph.js";
import type { PortableGraph } from "../../../compiler/portable/portable-graph.js";
import { KERNELS } from "../../../compiler/trace/kernels/index.js";
import { allows, exactly, type JsonSchema } from "../../../core/options/index.js";

const MAX_TENSORS = 50_000;
const MAX_RANK = 8;

const listOf = (items: JsonSchema, maxItems = MAX_TENSORS): JsonSchema => ({
  type: "array",
  items,
  maxItems,
});
const recordOf = (values: JsonSchema): JsonSchema => ({
  type: "object",
  additionalProperties: values,
});

const INDEX: JsonSchema = { type: "integer", minimum: 0, maximum: MAX_TENSORS };
const SIZE: JsonSchema = {
  anyOf: [{ type: "integer" }, exactly({ perRow: { type: "integer" }, plus: { type: "integer" } })],
};
const GRAPH = exactly({
  tensors: listOf(
    exactly({ shape: listOf(SIZE, MAX_RANK), dtype: { enum: ["float32", "int32", "bool"] } }),
  ),
  inputs: recordOf(INDEX),
  parameters: recordOf(INDEX),
  constants: listOf(exactly({ tensor: INDEX, values: {} })),
  nodes: listOf(
    exactly({
      kernel: { enum: Object.keys(KERNELS) },
      inputs: recordOf(INDEX),
      attrs: { type: "object" },
      outputs: listOf(INDEX),
    }),
  ),
  outputs: recordOf(INDEX),
});

/**
 * Takes a graph from a file that holds `storedWeights` values of parameters. Only kernels that we
 * can compile pass.
 */
export function readGraph(data: unknown, storedWeights = Infinity): PortableGraph {
  if (!allows(GRAPH, data)) throw invalid("is malformed, or has an unknown operation");
  checkGraph(data as PortableGraph, 1, storedWeights);
  return data as PortableGraph;
}

/** Refuses a network's new graph if `readGraph` would not take it back from a file. */
export function checkLoadable(graph: PortableGraph): void {
  if (graph.tensors.length > MAX_TENSORS) throw invalid(`has more than ${MAX_TENSORS} tensors`);
  if (graph.tensors.some(({ shape }) => shape.length > MAX_RANK))
    throw invalid(`has a tensor with more than ${MAX_RANK} axes`);
  readGraph(graph);
}
