import { ARRAY_TYPES } from "../../core/arrays.js";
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

/** Tasks that may run at the same time, each a list of steps. A phase ends when all have. */
export type Phase = readonly (readonly Step[])[];

interface Block {
  readonly start: number;
  readonly end: number;
  readonly node: Node;
}

/** Gives each intermediate result the lowest space that is free for as long as it is needed. */
export function planMemory(steps: readonly Step[]): MemoryPlan {
  return planPhases([[steps]]);
}

/** As `planMemory`. Within a phase, a task reuses only space that no other task touches. */
export function planPhases(phases: readonly Phase[]): MemoryPlan {
  const lastUse = new Map<Node, Step>();
  for (const step of phases.flat(2)) for (const node of buffersOf(step)) lastUse.set(node, step);

  const offsets = new Map<Node, number>();
  const live = new LiveBlocks();
  let bytes = 0;

  for (const phase of phases) {
    const shared = sharedBuffers(phase);
    /** Space whose last use has been planned, but that another task may still be using. */
    const retired: Block[] = [];
    for (const task of phase) {
      const retiredHere = new Map<number, Block>();

      /** A loop can write over an input that it is the last to read, which is still in the cache. */
      const reusable = (step: Step, target: View): Block | undefined => {
        if (step.kind !== "loop" || !isWhole(target) || shared.has(target.node)) return undefined;
        const input = step.reads.find(
          ({ node }) =>
            live.get(node) &&
            lastUse.get(node) === step &&
            !shared.has(node) &&
            node.dtype === target.node.dtype &&
            step.reads.every((read) => read.node !== node || isWhole(read)) &&
            step.writes.every((write) => write.node !== node),
        );
        return input && live.get(input.node);
      };

      for (const step of task) {
        for (const target of step.writes) {
          const { node } = target;
          if (node.kind === "slot" || offsets.has(node)) continue;
          let block = reusable(step, target);
          if (block) live.delete(block.node);
          const others = shared.has(node) ? [...retired, ...retiredHere.values()] : retired;
          block ??= live.firstFit(node, others);
          live.add({ start: block.start, end: block.end, node });
          offsets.set(node, block.start);
          bytes = Math.max(bytes, block.end);
        }
        for (const node of buffersOf(step)) {
          const block = live.get(node);
          if (!block || lastUse.get(node) !== step) continue;
          live.delete(node);
          if (shared.has(node)) retired.push(block);
          else if (block.end > (retiredHere.get(block.start)?.end ?? 0))
            retiredHere.set(block.start, block);
        }
      }
      retired.push(...retiredHere.values());
    }
  }
  return { offsets, bytes };
}

/** The space in use. An unrolled recurrent layer keeps thousands of blocks, so they stay sorted. */
class LiveBlocks {
  readonly #byNode = new Map<Node, Block>();
  readonly #inOrder: Block[] = [];

  get(node: Node): Block | undefined {
    return this.#byNode.get(node);
  }

  add(block: Block): void {
    this.#byNode.set(block.node, block);
    const before = this.#inOrder.findLastIndex(({ start }) => start < block.start);
    this.#inOrder.splice(before + 1, 0, block);
  }

  delete(node: Node): void {
    this.#inOrder.splice(this.#inOrder.lastIndexOf(this.#byNode.get(node)!), 1);
    this.#byNode.delete(node);
  }

  /** The lowest space for `node` that is neither in use nor among `others`. */
  firstFit(node: Node, others: readonly Block[]): Block {
    const size = Math.ceil(bytesOf(node) / ALIGNMENT) * ALIGNMENT;
    const live = this.#inOrder;
    const avoided = others.toSorted((a, b) => a.start - b.start);
    let start = 0;
    for (let i = 0, j = 0; i < live.length || j < avoided.length;) {
      const isLiveNext =
        j === avoided.length || (i < live.length && live[i].start < avoided[j].start);
      const block = isLiveNext ? live[i++] : avoided[j++];
      if (block.start - start >= size) break;
      start = Math.max(start, block.end);
    }
    return { start, end: start + size, node };
  }
}

function buffersOf(step: Step): Node[] {
  return [...step.reads, ...step.writes].map(({ node }) => node);
}

function sharedBuffers(phase: Phase): Set<Node> {
  const seen = new Set<Node>();
  const shared = new Set<Node>();
  for (const task of phase) {
    for (const node of new Set(task.flatMap(buffersOf))) (seen.has(node) ? shared : seen).add(node);
  }
  return shared;
}

function bytesOf(node: Node): number {
  return node.size * ARRAY_TYPES[node.dtype].BYTES_PER_ELEMENT;
}
