import { mapValues, type Space } from "../../../core/index.js";
import { nameActivation } from "../../../policies/activations.js";
import { OUTPUT_NAMES, type CustomModule } from "../../../policies/custom/custom-network.js";
import { constant } from "../../../policies/initializers.js";
import { forRows, type PortableGraph } from "../../../compiler/portable/portable-graph.js";
import { recordCalls } from "../../../compiler/portable/record-calls.js";
import { replayGraph } from "../../../compiler/portable/replay.js";
import { damaged } from "../../storage/saved-state.js";
import { ACTIVATION, observationInputs, observationNames } from "../policy-graph.js";

/** A custom network from its checked graph. It gives what the code gave outside training. */
export function storedNetwork(
  graph: PortableGraph,
  space: Space,
  isWholePolicy: boolean,
): CustomModule {
  const shapeOf = (tensor: number, rows: number): readonly number[] =>
    forRows(graph.tensors[tensor].shape, rows);
  const names = observationNames(space);
  const present = OUTPUT_NAMES.filter((name) => Object.hasOwn(graph.outputs, name));
  const sizes = Object.fromEntries(
    present.map((name) => [name, shapeOf(graph.outputs[name], 1)[1]]),
  );
  const hasRows = present.every((name) =>
    [1, 2].every((rows) => String(shapeOf(graph.outputs[name], rows)) === `${rows},${sizes[name]}`),
  );
  const isComplete = isWholePolicy ? "scores" in sizes || "actor" in sizes : "features" in sizes;
  if (!hasRows || !isComplete) throw damaged("its custom network lacks an output.");

  const instance: CustomModule["instance"] = (prefix) => ({
    parameters: Object.entries(graph.parameters).map(([name, tensor]) => ({
      name: prefix + name,
      shape: shapeOf(tensor, 1),
      initialize: constant(0),
    })),
    apply(weights, leaves) {
      const outputs = replayGraph(graph, leaves[0].shape[0], {
        inputs: Object.fromEntries(names.map((name, i) => [name, leaves[i]])),
        parameters: mapValues(graph.parameters, (_, name) => weights[prefix + name]),
      });
      for (const [name, x] of Object.entries(outputs)) {
        if (name.startsWith(ACTIVATION)) nameActivation(name.slice(ACTIVATION.length), x);
      }
      return outputs;
    },
  });

  // A graph that does not fit the observations fails now, rather than in the first predict.
  recordCalls((sources) => {
    const weights = mapValues(graph.parameters, (tensor, name) =>
      sources.parameter(name, shapeOf(tensor, 1)),
    );
    return instance("").apply(weights, observationInputs(sources, space));
  }, 1);
  return { sizes, instance };
}
