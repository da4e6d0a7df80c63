import type { Node, View } from "../../graph/graph.js";
import type { Step } from "../../graph/steps.js";
import { planPhases } from "../../passes/plan-memory.js";
import type { Phase } from "../../passes/plan-memory.js";
import { ModuleBuilder } from "./emit/module-builder.js";
import { defineStep } from "./emit/step.js";
import { bytesPer } from "./emit/vector-access.js";
import type { Heap } from "./heap.js";

/** Gives every buffer its address, and assembles a module that exports each task of each phase. */
export function compilePhases(
  phases: readonly Phase[],
  heap: Heap,
  withBlas: boolean,
): WebAssembly.Module {
  const module = new ModuleBuilder();
  return module.assemble(emitTasks(module, phases, heap, withBlas));
}

/** Adds the steps' functions to `module`, and returns the body of each task. */
export function emitTasks(
  module: ModuleBuilder,
  phases: readonly Phase[],
  heap: Pick<Heap, "allocate" | "array" | "packingArea">,
  withBlas: boolean,
): string[] {
  const plan = planPhases(phases);
  const workspace = heap.allocate(plan.bytes);
  const constants = new Map<Node, number>();

  const startOf = (node: Node): number => {
    if (node.kind === "slot") return node.slot.data.byteOffset;
    if (node.kind !== "constant") return workspace + plan.offsets.get(node)!;
    if (!constants.has(node)) {
      const array = heap.array(node.size, "float32");
      array.set(node.data);
      constants.set(node, array.byteOffset);
    }
    return constants.get(node)!;
  };
  const addressOf = ({ node, offset }: View): number =>
    startOf(node) + offset * bytesPer(node.dtype);

  const call = (step: Step, lane: number): string => {
    const addresses = [...step.reads, ...step.writes].map(addressOf).concat(heap.packingArea(lane));
    const name = defineStep(module, step, withBlas);
    return `(call ${name}${addresses.map((address) => `(i32.const ${address})`).join("")})`;
  };
  return phases.flatMap((tasks) =>
    tasks.map((steps, lane) => steps.map((step) => call(step, lane)).join("")),
  );
}
