import type { Shape } from "../../core/arrays.js";
import { apply } from "../graph/build.js";
import { filled } from "../graph/constants.js";
import type { Graph, Node, View } from "../graph/graph.js";
import { broadcast, isContiguous, isWhole, rowMajor, viewOf } from "../graph/layout.js";
import type { Step } from "../graph/steps.js";
import { liveNodes } from "./live-nodes.js";
import { LoopGroup } from "./loop-group.js";

type Task = LoopGroup | Step;

/**
 * Schedules a graph as steps, with elementwise nodes inside the loops of their consumers.
 *
 * It walks backwards. A node joins the earliest step that reads it, if that is a loop that reads it
 * element for element, and is stored only if a later step needs it too.
 */
export function fuse(graph: Graph): Step[] {
  const tasks: Task[] = [];
  /** The tasks that read each node, as positions in `tasks`: the highest runs first. */
  const readers = new Map<Node, Set<number>>();
  /** Nodes that are computed straight into their place in a concatenation. */
  const homes = new Map<Node, View>();

  const noteReads = (views: readonly View[], position: number): void => {
    for (const { node } of views) readers.set(node, (readers.get(node) ?? new Set()).add(position));
  };
  const prepend = (task: Task): void => noteReads(task.reads, tasks.push(task) - 1);

  const joinReader = (node: Node): boolean => {
    const positions = [...readers.get(node)!];
    const first = positions.reduce((a, b) => Math.max(a, b));
    const task = tasks[first];
    if (!(task instanceof LoopGroup) || !task.absorb(node, positions.length > 1)) return false;
    noteReads(node.operands, first);
    return true;
  };

  outputLoops(graph).forEach(prepend);
  for (const node of liveNodes(graph).reverse()) {
    if (node.kind === "elementwise" && joinReader(node)) continue;
    tasksFor(node, homes).reverse().forEach(prepend);
  }

  const atHome = (view: View): View => {
    const home = homes.get(view.node);
    return home ? atHome({ ...view, node: home.node, offset: home.offset + view.offset }) : view;
  };
  return tasks.reverse().map((task) => {
    const step = task instanceof LoopGroup ? task.toStep() : task;
    return { ...step, reads: step.reads.map(atHome), writes: step.writes.map(atHome) };
  });
}

/** Outputs of one shape share a loop, so an optimizer updates weights and moments in one pass. */
function outputLoops(graph: Graph): LoopGroup[] {
  const loops = new Map<string, LoopGroup>();
  for (const { target, value } of graph) {
    if (target.size === 0 || (value.node === target && isWhole(value))) continue;
    const key = value.shape.filter((length) => length > 1).join();
    if (!loops.has(key)) loops.set(key, new LoopGroup(value.shape));
    loops.get(key)!.write(viewOf(target, value.shape), value);
  }
  return [...loops.values()];
}

/** The tasks that compute a node on its own, in running order. */
function tasksFor(node: Node, homes: Map<Node, View>): Task[] {
  const reads = node.operands;
  const [a, b] = reads;
  const zeroed = (): Task => assignment(viewOf(node), filled(0, [node.size]));
  const step = (kind: "matmul" | "gather" | "scatter", shape: Shape): Step => ({
    kind,
    reads,
    writes: [viewOf(node, shape)],
  });

  switch (node.kind) {
    case "slot":
    case "constant":
      return [];
    case "elementwise": {
      const loop = new LoopGroup(a.shape);
      loop.absorb(node, true);
      return [loop];
    }
    case "reduce": {
      const kept = a.shape.map((length, axis) => (node.axes.includes(axis) ? 1 : length));
      const loop = new LoopGroup(a.shape, node.op);
      loop.write({ ...broadcast(rowMajor(kept), a.shape), node }, a);
      return [loop];
    }
    case "matmul":
      return [step("matmul", [a.shape[0], a.shape[1], b.shape[2]])];
    case "gather":
      return [step("gather", [b.shape[0], a.shape[1]])];
    case "scatter":
      return [zeroed(), step("scatter", [node.size / a.shape[1], a.shape[1]])];
    case "assemble": {
      const targets = node.places.map((place): View => ({ ...place, node }));
      if (node.overlaps)
        return [zeroed(), ...targets.map((target, i) => increment(target, reads[i]))];
      return targets.flatMap((target, i) => {
        if (!canMoveIn(reads[i], target) || homes.has(reads[i].node)) {
          return [assignment(target, reads[i])];
        }
        homes.set(reads[i].node, target);
        return [];
      });
    }
  }
}

function assignment(target: View, value: View): LoopGroup {
  const loop = new LoopGroup(target.shape);
  loop.write(target, value);
  return loop;
}

function increment(target: View, value: View): LoopGroup {
  const sum = apply("add", target, value);
  const loop = assignment(target, sum);
  if (sum.node !== target.node) loop.absorb(sum.node, false);
  return loop;
}

function canMoveIn(part: View, target: View): boolean {
  const { kind, dtype } = part.node;
  const hasOwnStep = kind !== "slot" && kind !== "constant" && kind !== "elementwise";
  return hasOwnStep && dtype === "float32" && isWhole(part) && isContiguous(target);
}
