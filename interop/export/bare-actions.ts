import type { PortableGraph } from "../../compiler/portable/portable-graph.js";
import { checkRepeatable, rescaledBox } from "../../core/acting/wrapping.js";
import type { Box } from "../../core/spaces/index.js";
import type { ExportedModel } from "./exported-model.js";

/** `model` with the rescaling of its actions in its graph, so that it plays in the bare env. */
export function forBareEnv(model: ExportedModel): ExportedModel {
  const { playing } = model;
  const { observationSpace, actionSpace, noise, stateSize } = playing.policy;
  const wrapping = playing.wrapping?.() ?? [];
  checkRepeatable(wrapping, "{ wrapped: true }, or --wrapped on the command line");
  const bare = rescaledBox(wrapping, actionSpace);
  if (!bare) return model;
  return {
    algorithm: model.algorithm,
    options: model.options,
    playing: { ...playing, policy: { observationSpace, actionSpace: bare, noise, stateSize } },
    inferenceGraph: (options) => rescaled(model.inferenceGraph(options), actionSpace as Box, bare),
    getParameters: () => model.getParameters(),
  };
}

/** Whatever runs the graph clips its actions afterwards. */
function rescaled(graph: PortableGraph, from: Box, to: Box): PortableGraph {
  const tensors = [...graph.tensors];
  const constants = [...graph.constants];
  const nodes = [...graph.nodes];
  const apply = (kernel: string, a: number, operand: readonly number[]): number => {
    const b = tensors.push({ shape: [operand.length], dtype: "float32" }) - 1;
    constants.push({ tensor: b, values: Float32Array.from(operand) });
    nodes.push({ kernel, inputs: { a, b }, attrs: {}, outputs: [tensors.length] });
    return tensors.push(tensors[a]) - 1;
  };
  const middles = ({ low, high }: Box): number[] => Array.from(low, (x, i) => (x + high[i]) / 2);
  const scales = Array.from(to.low, (low, i) => (to.high[i] - low) / (from.high[i] - from.low[i]));

  const outputs = { ...graph.outputs };
  for (const name of ["actions", "sampledActions"].filter((name) => name in outputs)) {
    const centered = apply("Sub", outputs[name], middles(from));
    outputs[name] = apply("Add", apply("Multiply", centered, scales), middles(to));
  }
  return { ...graph, tensors, constants, nodes, outputs };
}
