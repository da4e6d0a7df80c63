import { sizeOf } from "../../../core/arrays.js";
import { tf } from "../../../policies/tf.js";
import type { Slot } from "../engine.js";
import { createNode } from "../graph/graph.js";
import type { Graph, Node } from "../graph/graph.js";
import { viewOf } from "../graph/layout.js";
import { tensorDtype } from "../signature.js";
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
    const value = typed(viewOf(nodes.get(slot)!, slot.shape), tensorDtype(slot));
    return tf.engine().makeTensorFromTensorInfo(backend.infoFor(value));
  };

  let graph: Graph = [];
  backend.record(() =>
    tf.tidy(() => {
      graph = compute(inputs.map(placeholder)).map((result, i) => ({
        target: nodes.get(outputs[i])!,
        value: backend.valueFor(result),
      }));
    }),
  );
  return graph;
}
