import { sizeOf } from "../../core/arrays.js";
import { mergeAxes, range, type LoopBody } from "../graph/index.js";
import { REDUCE_START } from "../graph/scalar-ops.js";
import type { FunctionBuilder } from "./function-builder.js";
import { advance, constant, op, type Lanes, type Local, type Pointer, type Vector } from "./ir.js";
import { costOf, emitTerms } from "./terms.js";
import { emitTransposition } from "./transposition.js";
import { axesOf, load, store, type Access, type Axis } from "./vector-access.js";

type Pointers = readonly Pointer[];
type Totals = readonly Local<"vector">[];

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
  const merged = mergeAxes(accesses);
  if (!emitTransposition(fn, body, merged, pointers))
    new LoopEmitter(fn, body, merged).emit(pointers);
}

class LoopEmitter {
  readonly #axes: readonly Axis[];
  readonly #firstWrite: number;
  readonly #vectorAxis: number;
  /** Elements handled in one pass along the vector axis. */
  readonly #blockSize: number;

  constructor(
    readonly fn: FunctionBuilder,
    readonly body: LoopBody,
    readonly accesses: readonly Access[],
  ) {
    this.#axes = axesOf(accesses);
    this.#firstWrite = accesses.length - body.results.length;
    this.#vectorAxis = range(this.#axes.length).reduce((best, axis) =>
      this.#cost(axis) <= this.#cost(best) ? axis : best,
    );
    this.#blockSize = (body.reduce ? fn.target.width : fn.target.lanes) * this.#vectorsPerBlock();
  }

  emit(start: Pointers): void {
    const others = (reduced: boolean): Axis[] =>
      this.#axes.filter(
        (_, axis) => axis !== this.#vectorAxis && this.#isReduced(axis) === reduced,
      );
    const inner = others(true);
    this.fn.nest(others(false), start, (pointers) => {
      if (this.#isReduced(this.#vectorAxis)) this.#reduceAlongVectors(inner, pointers);
      else this.#alongVectorAxis(pointers, (block, size) => this.#mapBlock(inner, block, size));
    });
  }

  /** Each lane is a result of its own, reduced over the `inner` axes if there are any. */
  #mapBlock(inner: Axis[], pointers: Pointers, size: number): void {
    const totals = this.#startTotals(size);
    this.fn.nest(inner, pointers, (moved) => this.#block(moved, size, totals));
    totals.forEach((total, vector) => {
      store(this.fn, this.#lanes(this.#firstWrite, pointers, vector, size), total);
    });
  }

  /** All lanes add up to one result, in the order that they would in vectors of the target's width. */
  #reduceAlongVectors(inner: Axis[], pointers: Pointers): void {
    const { fn } = this;
    const { lanes, width } = fn.target;
    const { length } = this.#axes[this.#vectorAxis];
    const totals = this.#startTotals(Math.min(this.#blockSize, length));
    fn.nest(inner, pointers, (moved) => {
      this.#alongVectorAxis(moved, (block, size) => this.#block(block, size, totals));
    });
    const parts: Vector[] = [];
    totals.forEach((total, i) => {
      const part = i % (width / lanes);
      parts[part] = part < parts.length ? this.#combine(parts[part], total) : total;
    });
    let total = parts.reduce((a, b) => this.#combine(a, b));
    for (let distance = lanes / 2; distance >= 1; distance /= 2) {
      // The lanes past a short axis still hold the start, which changes nothing.
      if (distance >= length) continue;
      const vector = fn.vector(total);
      total = this.#combine(vector, { kind: "swap", distance, vector });
    }
    store(fn, this.#lanes(this.#firstWrite, pointers, 0, 1), total);
  }

  #block(pointers: Pointers, size: number, totals: Totals): void {
    const { fn, body } = this;
    for (let vector = 0; vector * fn.target.lanes < size; vector++) {
      const lanes = (access: number): Lanes => this.#lanes(access, pointers, vector, size);
      const { count } = lanes(0);
      const values = emitTerms(fn, body.terms, count, (read) => load(lanes(read)));
      body.results.forEach((term, write) => {
        if (body.reduce && write === 0) this.#accumulate(totals[vector], values[term], count);
        else store(fn, lanes(this.#firstWrite + write), values[term]);
      });
    }
  }

  #startTotals(size: number): Totals {
    const { fn, body } = this;
    if (!body.reduce) return [];
    const start = constant(REDUCE_START[body.reduce]);
    return range(Math.ceil(size / fn.target.lanes)).map(() => fn.vector(start));
  }

  #accumulate(total: Local<"vector">, value: Vector, count: number): void {
    const { fn } = this;
    const start = constant(REDUCE_START[this.body.reduce!]);
    const spoils = count < fn.target.lanes && this.#isReduced(this.#vectorAxis);
    const used = spoils ? op("blend", value, start, { kind: "firstLanes", count }) : value;
    fn.set(total, this.#combine(total, used));
  }

  #combine(a: Vector, b: Vector): Vector {
    return op(this.body.reduce!, a, b);
  }

  #isReduced(axis: number): boolean {
    return this.body.reduce !== undefined && this.#axes[axis].steps[this.#firstWrite] === 0;
  }

  #lanes(access: number, pointers: Pointers, vector: number, size: number): Lanes {
    const { dtype, strides } = this.accesses[access];
    const { lanes } = this.fn.target;
    const step = this.#axes[this.#vectorAxis].steps[access];
    return {
      pointer: advance(pointers[access], vector * lanes * step),
      dtype,
      stride: strides[this.#vectorAxis],
      count: Math.min(lanes, size - vector * lanes),
    };
  }

  #alongVectorAxis(pointers: Pointers, body: (pointers: Pointers, size: number) => void): void {
    const { length, steps } = this.#axes[this.#vectorAxis];
    this.fn.blocks(length, this.#blockSize, pointers, steps, body);
  }

  /** Instructions for one vector along `axis`: scattered lanes move one by one. */
  #vectorCost(axis: number): number {
    const moves = this.accesses.map(({ strides }) =>
      strides[axis] === 0 || strides[axis] === 1 ? 1 : 1.5 * this.fn.target.width,
    );
    return moves.reduce((sum, cost) => sum + cost, costOf(this.body.terms));
  }

  /** Instructions per element, if the loop ran along `axis`. */
  #cost(axis: number): number {
    const { width } = this.fn.target;
    const { length } = this.#axes[axis];
    const overhead = this.#isReduced(axis) ? 4 * Math.log2(width) : 1;
    return (Math.ceil(length / width) * this.#vectorCost(axis) + overhead) / length;
  }

  /** Unrolling hides latency and the loop's own cost, but is not worth its code in a short loop. */
  #vectorsPerBlock(): number {
    if (sizeOf(this.accesses[0].shape) < 64 * this.fn.target.width) return 1;
    const cost = this.#vectorCost(this.#vectorAxis);
    return cost <= 12 ? 4 : cost <= 32 ? 2 : 1;
  }
}
