import { createNode, type View } from "../../../graph/graph.js";
import { mergeAxes, range, slice } from "../../../graph/layout.js";
import { COPY, type Step } from "../../../graph/steps.js";
import { suitsSparse } from "../../../kernels/products/sparse.js";
import type { Target } from "../../../kernels/target.js";
import { dependencies } from "./dependencies.js";
import { microseconds } from "./step-cost.js";

export const MAX_PIECES = 8;
/** Long enough that a convolution's chunks, which already run side by side, stay whole. */
const MIN_MICROSECONDS = 410;
/** A step with little beside it leaves the other threads idle, so smaller pieces pay. */
const MIN_LONE_MICROSECONDS = 60;
/** The optimizer's loop comes last, with nothing to run beside it, so small pieces pay. */
const MIN_LAST_MICROSECONDS = 4;
/** A piece of a product packs one operand again, which takes this many rows or columns to repay. */
const MIN_PRODUCT_LENGTH = 128;
/** Pieces start on cache lines of their own. */
const ALIGNMENT = 16;

/**
 * Cuts large steps into pieces that can run side by side. The cuts are the same for any number of
 * threads, and so the results are too.
 */
export function splitSteps(steps: readonly Step[], target: Target): Step[] {
  const costs = steps.map(microseconds);
  const lone = loneSteps(steps, costs);
  return steps.flatMap((step, index) => {
    if (target.cutsTotals && isTotal(step))
      return splitTotal(step, costs[index] / MIN_LAST_MICROSECONDS);
    const isLast = step.writes.some(({ node }) => node.kind === "slot");
    const usual = isLast ? MIN_LAST_MICROSECONDS : MIN_MICROSECONDS * target.speed;
    const piece = lone.has(index) ? Math.min(usual, MIN_LONE_MICROSECONDS) : usual;
    if (costs[index] < 2 * piece) return [step];
    if (step.kind === "matmul") return splitProduct(step, costs[index] / piece, target);
    return step.kind === "loop"
      ? splitLoop(step, costs[index] / piece, costs[index] < 2 * usual)
      : [step];
  });
}

/** The long steps that would mostly run alone, even if every step began as soon as it could. */
function loneSteps(steps: readonly Step[], costs: readonly number[]): Set<number> {
  const long = range(steps.length).filter((index) => costs[index] >= 2 * MIN_LONE_MICROSECONDS);
  if (long.length === 0) return new Set();
  const ends: number[] = [];
  for (const [index, earlier] of dependencies(steps).entries()) {
    ends.push(earlier.reduce((start, other) => Math.max(start, ends[other]), 0) + costs[index]);
  }
  const overlap = (a: number, b: number): number =>
    Math.max(0, Math.min(ends[a], ends[b]) - Math.max(ends[a] - costs[a], ends[b] - costs[b]));
  const workDuring = (index: number): number =>
    ends.reduce((sum, _, other) => sum + overlap(index, other), 0);
  return new Set(long.filter((index) => workDuring(index) < 1.5 * costs[index]));
}

function splitProduct(step: Step, wanted: number, target: Target): Step[] {
  const [[a, b], [c]] = [step.reads, step.writes];
  const axis = productAxis(step, target);
  const most = axis === 0 ? wanted : Math.min(wanted, c.shape[axis] / MIN_PRODUCT_LENGTH);
  return cuts(c.shape[axis], most, axis === 0 ? 1 : ALIGNMENT).map(([start, length]) => {
    const cut = (view: View): View => slice(view, axis, start, length);
    return { ...step, reads: [axis === 2 ? a : cut(a), axis === 1 ? b : cut(b)], writes: [cut(c)] };
  });
}

function productAxis({ reads, writes: [c] }: Step, target: Target): number {
  const [batch, rows, columns] = c.shape;
  if (batch > 1) return 0;
  const [byRows, byColumns] = [rows, columns].map((length) =>
    pieceCount(length / MIN_PRODUCT_LENGTH),
  );
  // Each piece of rows packs all of B again. Listing a sparse A again, for columns, costs more still.
  const prefersRows = target.skipsZeros && suitsSparse(reads) && byRows >= byColumns;
  return prefersRows || byColumns === 1 ? 1 : 2;
}

/** A cut along an inner axis makes each piece pass over all of the memory. */
function splitLoop(step: Step, wanted: number, outermostOnly: boolean): Step[] {
  // A loop that adds into its own result may visit an element more than once.
  const addsInPlace = step.writes.some(
    ({ node }) => node.kind !== "slot" && step.reads.some((read) => read.node === node),
  );
  const views = mergeAxes([...step.reads, ...step.writes]);
  const target = views[step.reads.length];
  const axis = target.strides.findIndex((stride) => stride !== 0);
  if (addsInPlace || axis < 0 || (outermostOnly && axis > 0)) return [step];

  const unit = Math.ceil(ALIGNMENT / Math.abs(target.strides[axis]));
  return cuts(target.shape[axis], wanted, unit).map(([start, length]) => {
    const cut = views.map((view) => slice(view, axis, start, length));
    return {
      ...step,
      reads: cut.slice(0, step.reads.length),
      writes: cut.slice(step.reads.length),
    };
  });
}

type Loop = Step & { kind: "loop" };

/** A loop that reduces a flat array to one number, as for the gradient's norm. The optimizer often joins it. */
function isTotal(step: Step): step is Loop {
  return step.kind === "loop" && step.reduce !== undefined && step.writes[0].shape.length === 1;
}

/** Each piece has a total of its own, and one more step combines those. */
function splitTotal(step: Loop, wanted: number): Step[] {
  const [total, ...others] = step.writes;
  const pieces = cuts(total.shape[0], wanted, ALIGNMENT);
  if (pieces.length === 1) return [step];
  const shape = [pieces.length];
  const node = createNode({ kind: "elementwise", op: "copy" }, [], pieces.length * ALIGNMENT);
  const totals = { node, shape, strides: [ALIGNMENT], offset: 0 };
  return [
    ...pieces.map(([start, length], i) => {
      const cut = (view: View): View => slice(view, 0, start, length);
      const own = slice(totals, 0, i, length, 0);
      return { ...step, reads: step.reads.map(cut), writes: [own, ...others.map(cut)] };
    }),
    { ...step, ...COPY, reads: [totals], writes: [{ ...total, shape }] },
  ];
}

/** Starts and lengths of at most `most` pieces, cut at multiples of `unit`. */
function cuts(length: number, most: number, unit: number): [number, number][] {
  const size = Math.ceil(length / pieceCount(most) / unit) * unit;
  return range(Math.ceil(length / size)).map((i) => [i * size, Math.min(size, length - i * size)]);
}

/** The highest power of two that `most` allows. */
function pieceCount(most: number): number {
  return 2 ** Math.floor(Math.log2(Math.max(1, Math.min(most, MAX_PIECES))));
}
