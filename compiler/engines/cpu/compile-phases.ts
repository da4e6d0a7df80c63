import type { Node, View } from "../../graph/graph.js";
import { checkStep } from "../../kernels/check-step.js";
import type { ModuleBuilder } from "../../kernels/module.js";
import { callStep } from "../../kernels/step.js";
import { bytesPer } from "../../kernels/vector-access.js";
import { planPhases, type Phase } from "../../passes/plan-memory.js";
import type { Heap } from "./heap.js";

/** Gives every buffer its address, and adds each task of each phase to `module`. */
export function compilePhases(
  module: ModuleBuilder,
  phases: readonly Phase[],
  heap: Pick<Heap, "allocate" | "array" | "packingArea">,
  withBlas = false,
): void {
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

  for (const tasks of phases) {
    tasks.forEach((steps, lane) => {
      const task = module.addTask();
      for (const step of steps) {
        checkStep(step);
        const addresses = [...step.reads, ...step.writes].map(addressOf);
        if (step.kind === "matmul") addresses.push(heap.packingArea(lane));
        callStep(task, step, addresses, withBlas);
      }
    });
  }
}
