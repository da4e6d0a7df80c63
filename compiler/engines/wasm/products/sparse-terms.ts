// The two inner loops of the sparse product. A term is an element of A that is not zero, followed by
// the address of the row of B's panel that it multiplies.
import { range } from "../../../graph/layout.js";
import { COPY } from "../../../graph/steps.js";
import { addressOf, advance, at } from "../emit/function-builder.js";
import type { FunctionBuilder, Pointer } from "../emit/function-builder.js";
import type { ModuleBuilder } from "../emit/module-builder.js";
import { load, store } from "../emit/vector-access.js";
import { multiplyAdd } from "../emit/vector-math.js";
import { callLoop, inBytes, vectorsAt, withFences } from "./blocks.js";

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
  module: ModuleBuilder,
  fn: FunctionBuilder,
  { rows, depth, aRow, aDepth, width }: Listing,
): void {
  const [a, area] = fn.parameters;
  const { panel, ends, probe, terms } = areaAt(area);
  // Bits are compared after a shift that drops the sign: 0 then matches both zeros, and 1 nothing.
  const skippedBits = fn.variable("i32", `(f32.ne(f32.load ${at(probe)})(f32.const 0))`);
  const next = fn.variable("i32", addressOf(terms));

  const list = ([start, firstEnd]: readonly Pointer[], height: number, strides: number[]): void => {
    const steps = inBytes(width, strides[1]);
    fn.repeat(height, [start, firstEnd], inBytes(strides[0], 1), ([row, end]) => {
      fn.blocks(depth, UNROLL, [panel, row], steps, ([bRow, element], count) => {
        for (const k of range(count)) {
          const bits = `(local.get ${fn.variable("i32", `(i32.load ${at(advance(element, k * steps[1]))})`)})`;
          const isKept = `(i32.ne(i32.shl${bits}(i32.const 1))(local.get ${skippedBits}))`;
          // A zero is written too, and then overwritten: a branch here would mostly be mispredicted.
          fn.emit(`(i32.store(local.get ${next})${bits})`);
          fn.emit(
            `(i32.store offset=4(local.get ${next})${addressOf(advance(bRow, k * steps[0]))})`,
          );
          fn.emit(
            `(local.set ${next}(i32.add(local.get ${next})(i32.mul${isKept}(i32.const ${TERM_BYTES}))))`,
          );
        }
      });
      fn.emit(`(i32.store ${at(end)}(local.get ${next}))`);
    });
  };

  if (aDepth === 1) return list([a, ends], rows, [aRow, aDepth]);
  // The lines of a transposed A would evict each other from the cache.
  fn.blocks(rows, BLOCK.columns, [a, ends], inBytes(aRow, 1), ([strip, end], height) => {
    callLoop(module, fn, COPY, [depth, height], [strip, [aDepth, aRow]], [panel, [height, 1]]);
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
  const next = fn.variable("i32", addressOf(terms));

  fn.repeat(rows, [c, ends], inBytes(cRow, 1), ([row, endAt]) => {
    const end = fn.variable("i32", `(i32.load ${at(endAt)})`);
    const hasMore = `(i32.ne(local.get ${next})(local.get ${end}))`;
    fn.emit(`(if${hasMore}(then`);
    const inC = vectorsAt(row, columns);
    const sums = inC.map((lanes) => fn.variable("v128", load(fn, lanes)));
    withFences(fn, (fence) => {
      fn.emit("(loop ");
      const fromA = fn.keep(`(v128.load32_splat(local.get ${next}))`);
      const bRow = {
        local: fn.variable("i32", `(i32.load offset=4(local.get ${next}))`),
        offset: 0,
      };
      vectorsAt(bRow, columns).forEach((lanes, vector) => {
        if (vector > 0 && vector % VECTORS_AT_ONCE === 0) fence(bRow);
        const sum = sums[vector];
        fn.emit(`(local.set ${sum}${multiplyAdd(fromA, load(fn, lanes), `(local.get ${sum})`)})`);
      });
      fn.emit(`(local.set ${next}(i32.add(local.get ${next})(i32.const ${TERM_BYTES})))`);
      fn.emit(`(br_if 0${hasMore}))`);
    });
    inC.forEach((lanes, vector) => store(fn, lanes, `(local.get ${sums[vector]})`));
    fn.emit("))");
  });
}
