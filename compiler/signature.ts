import { tf } from "./tf.js";
import { sameShape } from "../core/arrays.js";
import { EngineError } from "../core/errors.js";
import { inspect } from "../core/inspect.js";
import type { Slot, SlotDtype, Slots } from "./engine.js";

/** A program's function with its nested slots laid out in two lists, as engines want it. */
export interface Signature {
  readonly inputs: readonly Slot[];
  readonly outputs: readonly Slot[];
  readonly compute: (inputs: readonly tf.Tensor[]) => tf.Tensor[];
}

export function flattenSignature(
  inputs: Slots,
  outputs: Slots,
  compute: (inputs: unknown) => unknown,
): Signature {
  const inputSlots = [...new Set(slotsOf(inputs))];
  const outputSlots = slotsOf(outputs);
  if (new Set(outputSlots).size < outputSlots.length) {
    throw new EngineError("A program names one slot as two of its outputs. Give each its own.");
  }
  return {
    inputs: inputSlots,
    outputs: outputSlots,
    compute(tensors) {
      const nested = mapSlots(inputs, (slot) => tensors[inputSlots.indexOf(slot)]);
      return collectOutputs(outputs, compute(nested), "outputs");
    },
  };
}

/** The dtype that TF.js code sees for a slot of this one. */
export function tensorDtype(dtype: SlotDtype): "float32" | "int32" {
  return dtype === "int32" ? "int32" : "float32";
}

function isSlot(tree: Slot | Slots): tree is Slot {
  return typeof (tree as Slot).upload === "function";
}

function children(tree: Slots): [string, Slot | Slots][] {
  return Object.entries<Slot | Slots>(tree);
}

function slotsOf(tree: Slot | Slots): Slot[] {
  return isSlot(tree) ? [tree] : children(tree).flatMap(([, child]) => slotsOf(child));
}

function mapSlots(tree: Slot | Slots, tensorFor: (slot: Slot) => tf.Tensor): unknown {
  if (isSlot(tree)) return tensorFor(tree);
  const mapped = children(tree).map(([name, child]) => [name, mapSlots(child, tensorFor)] as const);
  return Array.isArray(tree) ? mapped.map(([, child]) => child) : Object.fromEntries(mapped);
}

function collectOutputs(tree: Slot | Slots, result: unknown, path: string): tf.Tensor[] {
  if (!isSlot(tree)) {
    const results = result as Record<string, unknown> | undefined;
    return children(tree).flatMap(([name, child]) =>
      collectOutputs(child, results?.[name], `${path}.${name}`),
    );
  }
  if (result instanceof tf.Tensor && sameShape((result as tf.Tensor).shape, tree.shape)) {
    return [result as tf.Tensor];
  }
  const given = result instanceof tf.Tensor ? `has shape ${inspect(result.shape)}` : "is no tensor";
  throw new EngineError(`${path} ${given}, but its slot has shape ${inspect(tree.shape)}.`);
}
