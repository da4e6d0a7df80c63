// The two inner loops of the sparse product. A term is an element of A that is not zero, followed by
// the address of the row of B's panel that it multiplies.
import { COPY, range } from "../../graph/index.js";
import type { FunctionBuilder } from "../function-builder.js";
import { addressOf, advance, constant, differ, op, plus, times, wordAt } from "../ir.js";
import type { Pointer } from "../ir.js";
import { load, store } from "../vector-access.js";
import { callLoop, floatAt, inBytes, vectorsAt } from "./blocks.js";

/**
 * A row of sums fills 12 of the 16 vector registers. B's panel fits the first-level cache, and the
 * terms fit the second.
 */
export const BLOCK = { rows: 256, depth: 144, columns: 48 };
/** The vectors of B that the other registers can hold. */
const VECTORS_AT_ONCE = 2;
const TERM_BYTES = 8;
const PROBE_BYTES = 8;
const UNROLL = 4;

const PANEL_BYTES = 4 * BLOCK.depth * BLOCK.columns;
const TERMS_START = PANEL_BYTES + 4 * BLOCK.rows + PROBE_BYTES;
export const SPARSE_PACKING_BYTES = TERMS_START + TERM_BYTES * BLOCK.rows * BLOCK.depth;

/** In the packing area, `ends` says where each row's terms end, and `probe` is NaN unless B is finite. */
export function areaAt(area: Pointer): Record<"panel" | "ends" | "probe" | "terms", Pointer> {
  return {
    panel: area,
    ends: advance(area, PANEL_BYTES),
    probe: advance(area, TERMS_START - PROBE_BYTES),
    terms: advance(area, TERMS_START),
  };
}

/** A block of A. Strides count elements, and `width` is that of the panel's rows. */
type Listing = Readonly<Record<"rows" | "depth" | "aRow" | "aDepth" | "width", number>>;

/** Emits a function of the addresses of A and the packing area, which lists terms. It spoils the panel. */
export function emitListing(
  fn: FunctionBuilder,
  { rows, depth, aRow, aDepth, width }: Listing,
): void {
  const [a, area] = fn.parameters;
  const { panel, ends, probe, terms } = areaAt(area);
  // Bits are compared after a doubling that drops the sign: 0 then matches both zeros, and −1 nothing.
  const isNotFinite = op("notEqual", load(floatAt(fn, probe)), constant(0));
  const skippedBits = fn.scalar({ kind: "firstLane", vector: isNotFinite });
  const next = fn.pointer(addressOf(terms));

  const list = ([start, firstEnd]: readonly Pointer[], height: number, strides: number[]): void => {
    const steps = inBytes(width, strides[1]);
    fn.repeat(height, [start, firstEnd], inBytes(strides[0], 1), ([row, end]) => {
      fn.blocks(depth, UNROLL, [panel, row], steps, ([bRow, element], count) => {
        for (const k of range(count)) {
          const bits = fn.scalar(wordAt(advance(element, k * steps[1])));
          const isKept = differ(plus(bits, bits), skippedBits);
          // A zero is written too, and then overwritten: a branch here would mostly be mispredicted.
          fn.emit({ kind: "storeWord", pointer: next, value: bits });
          const value = addressOf(advance(bRow, k * steps[0]));
          fn.emit({ kind: "storeWord", pointer: advance(next, 4), value });
          fn.set(next.local, plus(next.local, times(isKept, TERM_BYTES)));
        }
      });
      fn.emit({ kind: "storeWord", pointer: end, value: next.local });
    });
  };

  if (aDepth === 1) return list([a, ends], rows, [aRow, aDepth]);
  // The lines of a transposed A would evict each other from the cache.
  fn.blocks(rows, BLOCK.columns, [a, ends], inBytes(aRow, 1), ([strip, end], height) => {
    callLoop(fn, COPY, [depth, height], [strip, [aDepth, aRow]], [panel, [height, 1]]);
    list([panel, end], height, [1, height]);
  });
}

/** Emits a function of the addresses of C and the packing area, which adds the terms to C. */
export function emitSums(
  fn: FunctionBuilder,
  { rows, columns, cRow }: Readonly<Record<"rows" | "columns" | "cRow", number>>,
): void {
  const [c, area] = fn.parameters;
  const { ends, terms } = areaAt(area);
  const next = fn.pointer(addressOf(terms));

  fn.repeat(rows, [c, ends], inBytes(cRow, 1), ([row, end]) => {
    const condition = differ(next.local, fn.scalar(wordAt(end)));
    const addTerms = fn.block(() => {
      const inC = vectorsAt(fn, row, columns);
      const sums = inC.map((lanes) => fn.vector(load(lanes)));
      const addTerm = fn.block(() => {
        const fromA = fn.keep(load(floatAt(fn, next)));
        const bRow = fn.pointer(wordAt(advance(next, 4)));
        vectorsAt(fn, bRow, columns).forEach((lanes, vector) => {
          if (vector > 0 && vector % VECTORS_AT_ONCE === 0)
            fn.emit({ kind: "fence", floats: bRow });
          fn.set(sums[vector], op("multiplyAdd", fromA, load(lanes), sums[vector]));
        });
        fn.set(next.local, addressOf(advance(next, TERM_BYTES)));
      });
      fn.emit({ kind: "fenced", body: [{ kind: "loop", body: addTerm, condition }] });
      inC.forEach((lanes, vector) => store(fn, lanes, sums[vector]));
    });
    fn.emit({ kind: "if", condition, body: addTerms, otherwise: [] });
  });
}
