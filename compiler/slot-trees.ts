import { tf } from "./tf.js";
import { EngineError, inspect, sameShape } from "../core/index.js";
import type { ProgramBody, Slot, SlotAccess, SlotDtype, Slots, Tensors } from "./engine.js";

/** The program that computes `outputs` from `inputs`. */
export function bodyOf<Inputs extends Slots>(
  inputs: Inputs,
  outputs: Slots,
  compute: (inputs: Tensors<Inputs>) => unknown,
): ProgramBody {
  const written = slotsOf(outputs);
  if (new Set(written).size < written.length) {
    throw new EngineError("A program names one slot as two of its outputs. Give each its own.");
  }
  return (access) => writeAll(access, outputs, compute(readAll(access, inputs)));
}

export function readAll<Tree extends Slot | Slots>(access: SlotAccess, tree: Tree): Tensors<Tree> {
  const read = (part: Slot | Slots): unknown => {
    if (isSlot(part)) return access.read(part);
    const entries = children(part).map(([name, child]) => [name, read(child)] as const);
    return Array.isArray(part) ? entries.map(([, child]) => child) : Object.fromEntries(entries);
  };
  return read(tree) as Tensors<Tree>;
}

export function writeAll(
  access: SlotAccess,
  tree: Slot | Slots,
  result: unknown,
  path = "outputs",
): void {
  if (!isSlot(tree)) {
    const results = result as Record<string, unknown> | undefined;
    for (const [name, child] of children(tree)) {
      writeAll(access, child, results?.[name], `${path}.${name}`);
    }
  } else if (result instanceof tf.Tensor && sameShape((result as tf.Tensor).shape, tree.shape)) {
    access.write(tree, result as tf.Tensor);
  } else {
    const given =
      result instanceof tf.Tensor ? `has shape ${inspect(result.shape)}` : "is no tensor";
    throw new EngineError(`${path} ${given}, but its slot has shape ${inspect(tree.shape)}.`);
  }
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
