import { sizeOf } from "../../core/arrays.js";
import { tf } from "../tf.js";
import type { Slot, Slots, Tensors } from "../engine.js";
import { createNode } from "../graph/graph.js";
import type { Graph, Node } from "../graph/graph.js";
import { viewOf } from "../graph/layout.js";
import { withMendedTf } from "../mending/mend.js";
import { flattenSignature, tensorDtype } from "../signature.js";
import type { Signature } from "../signature.js";
import { typed } from "./kernels/lowering.js";
import { RecordingBackend } from "./recording-backend.js";

/** Calls a program's function once, on tensors with no data, and returns what it would compute. */
export function trace({ inputs, outputs, compute }: Signature): Graph {
  const nodes = new Map<Slot, Node>();
  for (const slot of [...inputs, ...outputs]) {
    nodes.set(slot, createNode({ kind: "slot", slot }, [], sizeOf(slot.shape), slot.dtype));
  }
  const backend = new RecordingBackend();
  const placeholder = (slot: Slot): tf.Tensor => {
    const value = typed(viewOf(nodes.get(slot)!, slot.shape), tensorDtype(slot.dtype));
    return tf.engine().makeTensorFromTensorInfo(backend.infoFor(value));
  };

  let graph: Graph = [];
  backend.record(() =>
    tf.tidy(() => {
      graph = withMendedTf(() => compute(inputs.map(placeholder))).map((result, i) => ({
        target: nodes.get(outputs[i])!,
        value: backend.valueFor(result),
      }));
    }),
  );
  return graph;
}

/** Calls `look` on tensors that have the shapes of `inputs` but no data. Its result must hold none. */
export function dryRun<Inputs extends Slots, Result>(
  inputs: Inputs,
  look: (inputs: NoInfer<Tensors<Inputs>>) => Result,
): Result {
  let result!: Result;
  trace(
    flattenSignature(inputs, [], (tensors) => {
      result = look(tensors as never);
      return [];
    }),
  );
  return result;
}
