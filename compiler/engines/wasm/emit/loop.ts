import { sizeOf } from "../../../../core/arrays.js";
import type { SlotDtype } from "../../../engine.js";
import type { Layout } from "../../../graph/graph.js";
import { mergeAxes, range } from "../../../graph/layout.js";
import { REDUCE_START } from "../../../graph/scalar-ops.js";
import type { LoopBody } from "../../../graph/steps.js";
import { advance } from "./function-builder.js";
import type { Code, FunctionBuilder, Pointer } from "./function-builder.js";
import { costOf, emitTerms } from "./terms.js";
import { LANES, bytesPer, load, shuffle, store } from "./vector-access.js";
import type { Lanes } from "./vector-access.js";
import { ARITHMETIC } from "./vector-math.js";

/** How a kernel walks one buffer. Its pointer already includes any offset. */
export interface Access extends Layout {
  readonly dtype: SlotDtype;
}

type Pointers = readonly Pointer[];

/**
 * Emits a fused loop, vectorized along whichever axis is cheapest.
 * `accesses` and `pointers` list the reads and then the writes.
 */
export function emitLoop(
  fn: FunctionBuilder,
  body: LoopBody,
  accesses: readonly Access[],
  pointers: Pointers,
): void {
  new LoopEmitter(fn, body, mergeAxes(accesses)).emit(pointers);
}

class LoopEmitter {
  readonly #shape: readonly number[];
  readonly #firstWrite: number;
  readonly #reducedAxes: number[];
  readonly #vectorAxis: number;
  /** Elements handled in one pass along the vector axis. */
  readonly #blockSize: number;

  constructor(
    readonly fn: FunctionBuilder,
    readonly body: LoopBody,
    readonly accesses: readonly Access[],
  ) {
    this.#shape = accesses[0].shape;
    this.#firstWrite = accesses.length - body.results.length;
    const axes = range(this.#shape.length);
    const { strides } = accesses[this.#firstWrite];
    this.#reducedAxes = body.reduce ? axes.filter((axis) => strides[axis] === 0) : [];
    this.#vectorAxis = axes.reduce((best, axis) =>
      this.#cost(axis) <= this.#cost(best) ? axis : best,
    );
    this.#blockSize = LANES * this.#vectorsPerBlock();
  }

  emit(start: Pointers): void {
    const others = range(this.#shape.length).filter((axis) => axis !== this.#vectorAxis);
    const outer = others.filter((axis) => !this.#reducedAxes.includes(axis));
    const inner = others.filter((axis) => this.#reducedAxes.includes(axis));
    this.#nest(outer, start, (pointers) => {
      if (this.#reducedAxes.includes(this.#vectorAxis)) this.#reduceAlongVectors(inner, pointers);
      else this.#alongVectorAxis(pointers, (block, size) => this.#mapBlock(inner, block, size));
    });
  }

  /** Each lane is a result of its own, reduced over the `inner` axes if there are any. */
  #mapBlock(inner: number[], pointers: Pointers, size: number): void {
    const totals = this.#startTotals(size);
    this.#nest(inner, pointers, (moved) => this.#block(moved, size, totals));
    totals.forEach((total, vector) => {
      store(this.fn, this.#lanes(this.#firstWrite, pointers, vector, size), `(local.get ${total})`);
    });
  }

  /** All lanes add up to one result. */
  #reduceAlongVectors(inner: number[], pointers: Pointers): void {
    const { fn } = this;
    const totals = this.#startTotals(Math.min(this.#blockSize, this.#shape[this.#vectorAxis]));
    this.#nest(inner, pointers, (moved) => {
      this.#alongVectorAxis(moved, (block, size) => this.#block(block, size, totals));
    });
    let total = totals.map((local) => `(local.get ${local})`).reduce((a, b) => this.#combine(a, b));
    for (const lanes of [
      [2, 3, 0, 1],
      [1, 0, 3, 2],
    ]) {
      const kept = fn.keep(total);
      total = this.#combine(kept, shuffle(lanes, kept, kept));
    }
    store(fn, this.#lanes(this.#firstWrite, pointers, 0, 1), total);
  }

  #block(pointers: Pointers, size: number, totals: string[]): void {
    const { fn, body } = this;
    for (let vector = 0; vector * LANES < size; vector++) {
      const lanes = (access: number): Lanes => this.#lanes(access, pointers, vector, size);
      const values = emitTerms(fn, body.terms, (read) => load(fn, lanes(read)));
      body.results.forEach((term, write) => {
        const target = lanes(this.#firstWrite + write);
        if (body.reduce && write === 0)
          this.#accumulate(totals[vector], values[term], target.count);
        else store(fn, target, values[term]);
      });
    }
  }

  #startTotals(size: number): string[] {
    const { fn, body } = this;
    if (!body.reduce) return [];
    const start = fn.constant(REDUCE_START[body.reduce]);
    return range(Math.ceil(size / LANES)).map(() => fn.variable("v128", start));
  }

  #accumulate(total: string, value: Code, count: number): void {
    const start = this.fn.constant(REDUCE_START[this.body.reduce!]);
    const picks = range(LANES).map((lane) => (lane < count ? lane : LANES + lane));
    const used = count < LANES ? shuffle(picks, value, start) : value;
    this.fn.emit(`(local.set ${total}${this.#combine(`(local.get ${total})`, used)})`);
  }

  #combine(a: Code, b: Code): Code {
    return ARITHMETIC[this.body.reduce!](this.fn, a, b);
  }

  #lanes(access: number, pointers: Pointers, vector: number, size: number): Lanes {
    const { dtype, strides } = this.accesses[access];
    const stride = strides[this.#vectorAxis];
    const pointer = advance(pointers[access], vector * LANES * stride * bytesPer(dtype));
    return { pointer, dtype, stride, count: Math.min(LANES, size - vector * LANES) };
  }

  #steps(axis: number): number[] {
    return this.accesses.map(({ dtype, strides }) => strides[axis] * bytesPer(dtype));
  }

  #nest([axis, ...rest]: number[], pointers: Pointers, body: (pointers: Pointers) => void): void {
    if (axis === undefined) return body(pointers);
    this.fn.repeat(this.#shape[axis], pointers, this.#steps(axis), (moved) =>
      this.#nest(rest, moved, body),
    );
  }

  #alongVectorAxis(pointers: Pointers, body: (pointers: Pointers, size: number) => void): void {
    const axis = this.#vectorAxis;
    this.fn.blocks(this.#shape[axis], this.#blockSize, pointers, this.#steps(axis), body);
  }

  /** Instructions for one vector along `axis`: scattered lanes move one by one. */
  #vectorCost(axis: number): number {
    const moves = this.accesses.map(({ strides }) =>
      strides[axis] === 0 || strides[axis] === 1 ? 1 : 6,
    );
    return moves.reduce((sum, cost) => sum + cost, costOf(this.body.terms));
  }

  /** Instructions per element, if the loop ran along `axis`. */
  #cost(axis: number): number {
    const length = this.#shape[axis];
    const overhead = this.#reducedAxes.includes(axis) ? 8 : 1;
    return (Math.ceil(length / LANES) * this.#vectorCost(axis) + overhead) / length;
  }

  /** Unrolling hides latency and the loop's own cost, but is not worth its code in a short loop. */
  #vectorsPerBlock(): number {
    if (sizeOf(this.#shape) < 256) return 1;
    const cost = this.#vectorCost(this.#vectorAxis);
    return cost <= 12 ? 4 : cost <= 32 ? 2 : 1;
  }
}
