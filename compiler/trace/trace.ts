import { EngineError, inspect, sameShape, sizeOf } from "../../core/index.js";
import { tf } from "../tf.js";
import type { ProgramBody, Slot, SlotAccess } from "../engine.js";
import { createNode, viewOf, type Graph, type Node } from "../graph/index.js";
import { withMendedTf } from "../mending/mend.js";
import { tensorDtype } from "../slot-trees.js";
import { typed, type Value } from "./kernels/lowering.js";
import { RecordingBackend } from "./recording-backend.js";
import { withoutVariables } from "./variables.js";

/**
 * Calls a program's body once, on tensors with no data, and returns what it would compute. It may
 * touch only the slots that the engine `owns`.
 */
export function trace(body: ProgramBody, owns: (slot: Slot) => boolean = () => true): Graph {
  const nodes = new Map<Slot, Node>();
  const nodeOf = (slot: Slot): Node => {
    if (!owns(slot)) {
      throw new EngineError("A program was given a slot of another engine. Copy its data instead.");
    }
    if (!nodes.has(slot)) {
      nodes.set(slot, createNode({ kind: "slot", slot }, [], sizeOf(slot.shape), slot.dtype));
    }
    return nodes.get(slot)!;
  };
  const backend = new RecordingBackend();
  const written = new Map<Slot, Value>();
  const access: SlotAccess = {
    read(slot) {
      const value =
        written.get(slot) ?? typed(viewOf(nodeOf(slot), slot.shape), tensorDtype(slot.dtype));
      return tf.engine().makeTensorFromTensorInfo(backend.infoFor(value));
    },
    write(slot, tensor) {
      if (!sameShape(tensor.shape, slot.shape)) {
        throw new EngineError(
          `A tensor of shape ${inspect(tensor.shape)} was written to a slot of shape ${inspect(slot.shape)}.`,
        );
      }
      written.set(slot, backend.valueFor(tensor));
    },
  };
  backend.record(() =>
    tf.tidy(() => void withoutVariables(() => withMendedTf(() => body(access)))),
  );
  return Array.from(written, ([slot, value]) => ({ target: nodeOf(slot), value }));
}

/** Calls `look` on tensors that have the shapes of their slots but no data. Its result must hold none. */
export function dryRun<Result>(look: (access: SlotAccess) => Result): Result {
  let result!: Result;
  trace((access) => void (result = look(access)));
  return result;
}
