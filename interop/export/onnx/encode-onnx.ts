import { checkMaskable, maskLength } from "../../../core/acting/action-masks.js";
import { forRows } from "../../../compiler/portable/portable-graph.js";
import type { OnnxOptions } from "../export-model.js";
import { observationNames, stateSizeOf, type ExportedModel } from "../exported-model.js";
import { addActions, addNoise } from "./actions.js";
import { ROWS, addObservations } from "./observations.js";
import { BATCH, OnnxBuilder, type Name } from "./onnx-builder.js";
import { encodeModel, type Port } from "./protobuf.js";
import { translateGraph } from "./translate-graph.js";

/** One step of an agent as an ONNX model: from the env's own observations to the env's own actions. */
export function encodeOnnx(model: ExportedModel, options: OnnxOptions): Uint8Array {
  const { playing } = model;
  const { actionSpace, noise } = playing.policy;
  const preprocessing = playing.preprocessing();
  const masked = playing.usesMasks() || options.masked === true;
  if (masked) checkMaskable(actionSpace);
  const samples = options.stochastic === true && noise.size > 0;
  const graph = model.inferenceGraph({
    masked,
    samples,
    describes: options.details,
    actorOnly: true,
  });
  const stateSize = stateSizeOf(graph);

  const g = new OnnxBuilder();
  const leaves = addObservations(g, preprocessing);
  const inputs: Record<string, Name> = Object.fromEntries(
    observationNames(graph).map((name, leaf) => [name, leaves[leaf]]),
  );
  if (masked) {
    const port = rowsPort(
      "actionMask",
      [maskLength(actionSpace)],
      "True where an action is allowed.",
    );
    inputs.actionMasks = g.cast(g.input({ ...port, type: "bool" }), "float32");
  }
  if (stateSize > 0) {
    const doc = "Zeros at an episode's start, then the last nextState.";
    inputs.state = g.input(rowsPort("state", [stateSize], doc));
    inputs.episodeStarts = g.expand(0, [ROWS]);
  }
  if (samples) inputs.noise = addNoise(g, noise);

  const outputs = translateGraph(g, graph, inputs, model.getParameters());
  const { actions, sampledActions = actions, ...others } = outputs;
  addActions(g, sampledActions, actionSpace);
  for (const [name, x] of Object.entries(others)) {
    const shape = forRows(graph.tensors[graph.outputs[name]].shape, 1).slice(1);
    const doc = name === "nextState" ? "The next step's state." : "As model.inspect gives it.";
    g.output(rowsPort(name, shape, doc), x);
  }

  const onnx = g.finish(model.algorithm, {
    observationSpace: JSON.stringify(preprocessing.rawSpace),
    actionSpace: JSON.stringify(actionSpace),
  });
  // Many callers take the first output.
  const isAction = ({ name }: Port): number => Number(name.startsWith("action"));
  return encodeModel({
    ...onnx,
    outputs: onnx.outputs.toSorted((a, b) => isAction(b) - isAction(a)),
  });
}

function rowsPort(name: string, shape: readonly number[], doc: string): Port {
  return { name, type: "float32", shape: [BATCH, ...shape], doc };
}
