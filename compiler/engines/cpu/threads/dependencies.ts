import type { Node, View } from "../../../graph/graph.js";
import { extentOf } from "../../../graph/layout.js";
import { isCopy, type Step } from "../../../graph/steps.js";

interface Span {
  readonly step: number;
  readonly first: number;
  readonly last: number;
}

/**
 * For each step, the earlier steps that must end before it starts. Two writes never conflict: an
 * element is written twice only by a step that also reads it.
 */
export function dependencies(steps: readonly Step[]): number[][] {
  const reads = new Map<Node, Span[]>();
  const writes = new Map<Node, Span[]>();

  return steps.map((step, index) => {
    const earlier = new Set<number>();
    const visit = (view: View, conflicts: Map<Node, Span[]>, log: Map<Node, Span[]>): void => {
      const span = { step: index, ...extentOf(view) };
      for (const other of conflicts.get(view.node) ?? []) {
        if (other.step < index && other.first <= span.last && span.first <= other.last)
          earlier.add(other.step);
      }
      if (!log.get(view.node)?.push(span)) log.set(view.node, [span]);
    };
    const read = step.kind === "scatter" ? [...step.reads, ...step.writes] : step.reads;
    for (const view of read) visit(view, writes, reads);
    for (const view of step.writes) visit(view, reads, writes);
    return [...earlier];
  });
}

/**
 * Makes a copy wait for whatever its product waits for. An idle thread would otherwise make it far
 * too early, and it would take up memory and leave the cache.
 */
export function holdBackCopies(steps: readonly Step[], before: readonly number[][]): number[][] {
  const copies = steps.map((step) => step.kind === "loop" && isCopy(step));
  const held = [...before];
  steps.forEach((step, index) => {
    if (step.kind !== "matmul") return;
    for (const source of before[index].filter((other) => copies[other])) {
      held[source] = [
        ...new Set([...held[source], ...before[index].filter((other) => other < source)]),
      ];
    }
  });
  return held;
}
