import type { Parameters } from "../../../callbacks/model.js";
import { EngineError, mapValues } from "../../../core/index.js";
import { attrsForRows, forRows } from "../../../compiler/portable/portable-graph.js";
import type { PortableGraph, PortableNode } from "../../../compiler/portable/portable-graph.js";
import { ELEMENTWISE } from "./kernels/elementwise.js";
import { INDEXING } from "./kernels/indexing.js";
import { POOLING } from "./kernels/pooling.js";
import { PRODUCTS } from "./kernels/products.js";
import { REDUCTIONS } from "./kernels/reductions.js";
import { SHAPES } from "./kernels/shapes.js";
import type { Call, Sample, Translations } from "./kernels/translation.js";
import { WINDOWS } from "./kernels/windows.js";
import type { Name, OnnxBuilder } from "./onnx-builder.js";

/** By TF.js's name for the kernel, as the tracer's table is. */
export const TRANSLATIONS: Translations = {
  ...ELEMENTWISE,
  ...INDEXING,
  ...POOLING,
  ...PRODUCTS,
  ...REDUCTIONS,
  ...SHAPES,
  ...WINDOWS,
};

/** A number of rows that graphs are captured at. One more shows how each size grows. */
const ROWS = 5;

/** Adds a graph to `g`, and returns its outputs. `inputs` and outputs are float32. */
export function translateGraph(
  g: OnnxBuilder,
  graph: PortableGraph,
  inputs: Readonly<Record<string, Name>>,
  weights: Parameters,
): Record<string, Name> {
  const names: Name[] = [];
  for (const [name, tensor] of Object.entries(graph.inputs)) names[tensor] = inputs[name];
  for (const [name, tensor] of Object.entries(graph.parameters)) {
    const { shape, data } = weights[name];
    names[tensor] = g.constant("float32", data, shape, `parameters/${name}`);
  }
  for (const { tensor, values } of graph.constants) {
    names[tensor] = g.floats(values, forRows(graph.tensors[tensor].shape, ROWS));
  }
  for (const node of graph.nodes) {
    const results = TRANSLATIONS[node.kernel](g, callOf(node, graph, names));
    [results].flat().forEach((name, i) => (names[node.outputs[i]] = name));
  }
  return mapValues(graph.outputs, (tensor) => names[tensor]);
}

function callOf(node: PortableNode, { tensors }: PortableGraph, names: Name[]): Call<never> {
  const [sample, next] = [ROWS, ROWS + 1].map((rows): Sample<never> => ({
    attrs: attrsForRows(node, rows) as never,
    shapes: mapValues(node.inputs, (tensor) => forRows(tensors[tensor].shape, rows)),
  }));
  return {
    attrs: fixedAttrs(node.kernel, sample.attrs, next.attrs) as never,
    shapes: sample.shapes,
    inputs: mapValues(node.inputs, (tensor) => names[tensor]),
    dtypes: mapValues(node.inputs, (tensor) => tensors[tensor].dtype),
    results: node.outputs.map((tensor) => tensors[tensor].shape),
    sizes(read) {
      const grown = read(next);
      return read(sample).map((size, i) => {
        const perRow = grown[i] - size;
        return Object.is(size, grown[i]) ? size : { perRow, plus: size - perRow * ROWS };
      });
    },
  };
}

/** A translation that took a growing number for a fixed one would be wrong for other batches. */
function fixedAttrs(kernel: string, attrs: object, next: Record<string, unknown>): object {
  const fixed = { ...attrs };
  for (const [name, value] of Object.entries(attrs)) {
    if (typeof value !== "number" || Object.is(value, next[name])) continue;
    Object.defineProperty(fixed, name, {
      get() {
        throw new EngineError(
          `The ${name} of the network's ${kernel} depends on the size of the batch, which ONNX ` +
            `cannot express. Use a fixed number.`,
        );
      },
    });
  }
  return fixed;
}
