import { ARRAY_TYPES } from "../../core/arrays.js";
import { isWhole, type Node, type Step, type View } from "../graph/index.js";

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
}

/** Gives each intermediate result the lowest space that is free for as long as it is needed. */
export function planMemory(steps: readonly Step[]): MemoryPlan {
  return planPhases([[steps]]);
}

/** Stands for the lane of a buffer that tasks of several lanes use. */
const SHARED = -1;

/**
 * As `planMemory`. Each lane of tasks has a region of its own, which then stays in its core's cache.
 * Buffers that several lanes use have another, whose space is reused only after a phase has ended.
 */
export function planPhases(phases: readonly Phase[]): MemoryPlan {
  const lastUse = new Map<Node, Step>();
  const laneOf = new Map<Node, number>();
  for (const phase of phases) {
    phase.forEach((task, lane) => {
      for (const step of task) {
        for (const node of buffersOf(step)) {
          lastUse.set(node, step);
          laneOf.set(node, (laneOf.get(node) ?? lane) === lane ? lane : SHARED);
        }
      }
    });
  }

  const regions = new Map([...new Set(laneOf.values())].map((lane) => [lane, new Region()]));
  const regionOf = (node: Node): Region => regions.get(laneOf.get(node)!)!;
  for (const phase of phases) {
    const isInReach = (node: Node): boolean => phase.length > 1 && laneOf.get(node) === SHARED;
    const retired: Node[] = [];
    for (const step of phase.flat()) {
      const isSpent = (node: Node): boolean =>
        lastUse.get(node) === step && regionOf(node).holds(node);
      for (const target of step.writes) {
        const { node } = target;
        const region = regionOf(node);
        if (node.kind === "slot" || region.starts.has(node)) continue;
        const spent = step.reads.find(
          (read) =>
            region.holds(read.node) && isSpent(read.node) && canWriteOver(step, target, read),
        );
        region.add(node, isInReach(node) ? undefined : spent?.node);
      }
      for (const node of new Set(buffersOf(step).filter(isSpent))) {
        if (isInReach(node)) retired.push(node);
        else regionOf(node).free(node);
      }
    }
    for (const node of retired) regionOf(node).free(node);
  }

  const offsets = new Map<Node, number>();
  let bytes = 0;
  for (const region of regions.values()) {
    for (const [node, start] of region.starts) offsets.set(node, bytes + start);
    bytes += region.bytes;
  }
  return { offsets, bytes };
}

/** A loop can write over an input that it is the last to read, which is still in the cache. */
function canWriteOver(step: Step, target: View, { node }: View): boolean {
  return (
    step.kind === "loop" &&
    isWhole(target) &&
    node.dtype === target.node.dtype &&
    step.reads.every((read) => read.node !== node || isWhole(read)) &&
    step.writes.every((write) => write.node !== node)
  );
}

/** A stretch of memory. An unrolled recurrent layer keeps thousands of blocks, so they stay sorted. */
class Region {
  /** Of every buffer that it has held. */
  readonly starts = new Map<Node, number>();
  bytes = 0;
  readonly #live = new Map<Node, Block>();
  readonly #inOrder: Block[] = [];

  holds(node: Node): boolean {
    return this.#live.has(node);
  }

  /** Gives `node` the space of the buffer that it `replaces`, or else the lowest that is free. */
  add(node: Node, replaces?: Node): void {
    const block = replaces ? this.#live.get(replaces)! : this.#firstFit(bytesOf(node));
    if (replaces) this.#live.delete(replaces);
    this.#live.set(node, block);
    this.starts.set(node, block.start);
    this.bytes = Math.max(this.bytes, block.end);
  }

  free(node: Node): void {
    this.#inOrder.splice(this.#inOrder.lastIndexOf(this.#live.get(node)!), 1);
    this.#live.delete(node);
  }

  #firstFit(bytes: number): Block {
    const size = Math.ceil(bytes / ALIGNMENT) * ALIGNMENT;
    const blocks = this.#inOrder;
    let [start, place] = [0, 0];
    for (; place < blocks.length && blocks[place].start - start < size; place++)
      start = blocks[place].end;
    const block = { start, end: start + size };
    blocks.splice(place, 0, block);
    return block;
  }
}

function buffersOf(step: Step): Node[] {
  return [...step.reads, ...step.writes].map(({ node }) => node);
}

function bytesOf(node: Node): number {
  return node.size * ARRAY_TYPES[node.dtype].BYTES_PER_ELEMENT;
}
