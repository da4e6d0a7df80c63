import { ARRAY_TYPES } from "../../../core/arrays.js";
import type { Node, View } from "../graph/graph.js";
import { isWhole } from "../graph/layout.js";
import type { Step } from "../graph/steps.js";

/** A cache line. */
export const ALIGNMENT = 64;

export interface MemoryPlan {
  /** Where each intermediate result lies in the program's working memory, in bytes. */
  readonly offsets: ReadonlyMap<Node, number>;
  readonly bytes: number;
}

interface Block {
  readonly start: number;
  readonly end: number;
  node: Node;
}

/** Gives each intermediate result the lowest space that is free for as long as it is needed. */
export function planMemory(steps: readonly Step[]): MemoryPlan {
  const lastUse = new Map<Node, Step>();
  for (const step of steps)
    for (const { node } of [...step.reads, ...step.writes]) lastUse.set(node, step);

  const offsets = new Map<Node, number>();
  /** The blocks in use, by address. */
  let blocks: Block[] = [];
  let bytes = 0;

  const allocate = (node: Node): Block => {
    const size = Math.ceil(bytesOf(node) / ALIGNMENT) * ALIGNMENT;
    let index = 0;
    let start = 0;
    while (index < blocks.length && blocks[index].start - start < size) start = blocks[index++].end;
    const block = { start, end: start + size, node };
    blocks.splice(index, 0, block);
    return block;
  };

  /** A loop can write over an input that it is the last to read, which is still in the cache. */
  const reusable = (step: Step, target: View): Block | undefined => {
    if (step.kind !== "loop" || !isWhole(target)) return undefined;
    return blocks.find(
      ({ node }) =>
        lastUse.get(node) === step &&
        node.dtype === target.node.dtype &&
        step.reads.some((read) => read.node === node) &&
        step.reads.every((read) => read.node !== node || isWhole(read)) &&
        step.writes.every((write) => write.node !== node),
    );
  };

  for (const step of steps) {
    for (const target of step.writes) {
      if (target.node.kind === "slot" || offsets.has(target.node)) continue;
      const block = reusable(step, target) ?? allocate(target.node);
      block.node = target.node;
      offsets.set(target.node, block.start);
      bytes = Math.max(bytes, block.end);
    }
    blocks = blocks.filter(({ node }) => lastUse.get(node) !== step);
  }
  return { offsets, bytes };
}

function bytesOf(node: Node): number {
  return node.size * ARRAY_TYPES[node.dtype].BYTES_PER_ELEMENT;
}
