import { ARRAY_TYPES } from "../../../core/index.js";
import type { Serializable, Space, TypedArray } from "../../../core/index.js";
import type { FrameStack, StackLayout } from "../../../core/transforms/frame-stack.js";
import { markUnchanging } from "../../storage/index.js";
import type { SavedState } from "../../storage/saved-state.js";

/** Stands for the zeros that a stack holds in place of frames from before its episode. */
export const BLANK = -1;

/** Elements of the largest leaf in a page. */
const PAGE_ELEMENTS = 2 ** 20;
/** From this length on, a view and a native copy beat a loop. */
const LONG_RUN = 64;

/**
 * Single frames of observations, in the env's own types, each kept for as long as a transition
 * refers to it. They lie in pages, so that memory is taken as it is needed and has no 4 GiB limit.
 */
export class FramePool {
  readonly nStack: number;
  readonly #space: Space;
  readonly #layouts: readonly StackLayout[];
  readonly #shift: number;
  /** A column for each leaf, in each page. */
  #pages: TypedArray[][] = [];
  /** Pages that a saved state also holds. They are copied before they are written to. */
  #shared = new Set<number>();
  #references: number[] = [];
  #free: number[] = [];

  /** `space` is that of whole observations: stacked, if there is a `stack`. */
  constructor(space: Space, stack: FrameStack | undefined) {
    this.nStack = stack?.nStack ?? 1;
    this.#space = space;
    this.#layouts =
      stack?.layouts ?? space.leaves.map(({ space: { size } }) => ({ size, slots: 1, run: size }));
    const largest = Math.max(...this.#layouts.map(({ size }) => size));
    this.#shift = Math.max(0, Math.floor(Math.log2(PAGE_ELEMENTS / largest)));
  }

  /** The frames that transitions refer to. */
  get size(): number {
    return this.#references.length - this.#free.length;
  }

  /** Stores frame `slot` (0 is the oldest) of a row of stacks, and returns its id. */
  add(stacks: readonly TypedArray[], row: number, slot: number): number {
    const id = this.#free.pop() ?? this.#references.push(0) - 1;
    const page = this.#writablePage(id >> this.#shift);
    for (let leaf = 0; leaf < page.length; leaf++) {
      const { size, slots, run } = this.#layouts[leaf];
      const from = row * size * slots + Math.min(slot, slots - 1) * run;
      copyRuns(
        stacks[leaf],
        from,
        slots * run,
        page[leaf],
        this.#within(id) * size,
        run,
        run,
        size,
      );
    }
    return id;
  }

  retain(id: number): void {
    if (id !== BLANK) this.#references[id]++;
  }

  release(id: number): void {
    if (id !== BLANK && --this.#references[id] === 0) this.#free.push(id);
  }

  /** Writes the stack of the frames `ids[first…]` to a row of `out`. Returns how many are real. */
  read(ids: Int32Array, first: number, out: readonly TypedArray[], row: number): number {
    const { nStack } = this;
    if (nStack === 1) {
      for (let leaf = 0; leaf < out.length; leaf++) this.readLeaf(ids[first], leaf, out[leaf], row);
      return 1;
    }
    for (let leaf = 0; leaf < out.length; leaf++) {
      const { size, slots, run } = this.#layouts[leaf];
      const isGrey = run === 1 && size >= LONG_RUN && out[leaf] instanceof Uint8Array;
      if (isGrey && slots === 4 && ids[first] !== BLANK) {
        this.#readFourGreyFrames(ids, first, leaf, out[leaf], row);
        continue;
      }
      for (let slot = 0; slot < slots; slot++) {
        const id = ids[first + nStack - slots + slot];
        const to = row * size * slots + slot * run;
        if (id === BLANK) {
          clearRuns(out[leaf], to, slots * run, run, size);
        } else {
          const column = this.#pages[id >> this.#shift][leaf];
          copyRuns(column, this.#within(id) * size, run, out[leaf], to, slots * run, run, size);
        }
      }
    }
    let blanks = 0;
    while (ids[first + blanks] === BLANK) blanks++;
    return nStack - blanks;
  }

  /** Copies one leaf of a frame to a row of `out`. */
  readLeaf(id: number, leaf: number, out: TypedArray, row: number): void {
    const { size } = this.#layouts[leaf];
    const column = this.#pages[id >> this.#shift][leaf];
    const from = this.#within(id) * size;
    if (size >= LONG_RUN) return out.set(column.subarray(from, from + size), row * size);
    for (let i = 0, to = row * size; i < size; i++) out[to + i] = column[from + i];
  }

  /** The first number of a frame. */
  peek(id: number): number {
    return this.#pages[id >> this.#shift][0][this.#within(id) * this.#layouts[0].size];
  }

  /** Whether frame `slot` of a row of stacks is the stored frame `id`. */
  matches(id: number, stacks: readonly TypedArray[], row: number, slot: number): boolean {
    for (let leaf = 0; leaf < stacks.length; leaf++) {
      const { size, slots, run } = this.#layouts[leaf];
      // A leaf that is not stacked has a value in the newest frame alone.
      const position = slot - this.nStack + slots;
      const column = id === BLANK ? undefined : this.#pages[id >> this.#shift][leaf];
      let at = row * size * slots + position * run;
      for (let i = 0, from = this.#within(id) * size; position >= 0 && i < size; i++, at++) {
        if (i > 0 && i % run === 0) at += (slots - 1) * run;
        if (stacks[leaf][at] !== (column ? column[from + i] : 0)) return false;
      }
    }
    return true;
  }

  /** It shares the pages rather than copies them, and later changes leave it as it is. */
  getState(): Serializable {
    const count = this.#references.length;
    this.#shared = new Set(this.#pages.keys());
    const pages = this.#pages.map((page, index) =>
      page.map((column, leaf) =>
        markUnchanging(column).subarray(0, this.#framesIn(index, count) * this.#layouts[leaf].size),
      ),
    );
    return { count, free: Int32Array.from(this.#free), pages };
  }

  /** `ids` are all the references that transitions hold. */
  setState(saved: SavedState, ids: Int32Array): void {
    const count = saved.read<number>(
      "count",
      "above the number of every frame in use",
      (count) => Number.isInteger(count) && ids.every((id) => id >= BLANK && id < count),
    );
    const isPage = (page: TypedArray[], index: number): boolean =>
      Array.isArray(page) &&
      page.length === this.#layouts.length &&
      page.every(
        (column, leaf) =>
          ArrayBuffer.isView(column) &&
          column.length === this.#framesIn(index, count) * this.#layouts[leaf].size,
      );
    const pages = saved.read<TypedArray[][]>(
      "pages",
      `the pages of ${count} frames of ${this.#space.toString()}`,
      (pages) =>
        Array.isArray(pages) &&
        count >= 0 &&
        pages.length === Math.ceil(count / 2 ** this.#shift) &&
        pages.every(isPage),
    );
    this.#pages = [...pages];
    this.#shared = new Set(pages.keys());
    this.#references = Array.from({ length: count }, () => 0);
    for (const id of ids) this.retain(id);
    // The saved order comes first, so that a resumed run puts its frames in the same places.
    const free = saved.read<Int32Array>("free", "an Int32Array", (x) => x instanceof Int32Array);
    const isFree = (id: number): boolean => this.#references[id] === 0;
    const others = Array.from(this.#references.keys()).filter(isFree);
    this.#free = [...new Set([...free.filter(isFree), ...others])];
  }

  /** The usual stack of images. A pixel's four bytes go out in one write, which is several times faster. */
  #readFourGreyFrames(
    ids: Int32Array,
    first: number,
    leaf: number,
    out: TypedArray,
    row: number,
  ): void {
    const { size } = this.#layouts[leaf];
    const [a, b, c, d] = Array.from(ids.subarray(first, first + 4), (id) =>
      this.#pages[id >> this.#shift][leaf].subarray(this.#within(id) * size),
    );
    const pixels = new DataView(out.buffer, out.byteOffset + 4 * row * size, 4 * size);
    for (let i = 0; i < size; i++) {
      pixels.setInt32(4 * i, a[i] | (b[i] << 8) | (c[i] << 16) | (d[i] << 24), true);
    }
  }

  #within(id: number): number {
    return id & ((1 << this.#shift) - 1);
  }

  #framesIn(page: number, count: number): number {
    return Math.min(1 << this.#shift, count - (page << this.#shift));
  }

  #writablePage(index: number): TypedArray[] {
    const page = this.#pages[index] as TypedArray[] | undefined;
    if (page && !(this.#shared.size > 0 && this.#shared.delete(index))) return page;
    return (this.#pages[index] = this.#layouts.map(({ size }, leaf) => {
      const column = new ARRAY_TYPES[this.#space.leaves[leaf].space.dtype](size << this.#shift);
      if (page) column.set(page[leaf]);
      return column;
    }));
  }
}

/** Copies `size` elements in runs of `run`, which lie a stride apart on each side. */
function copyRuns(
  source: TypedArray,
  from: number,
  sourceStride: number,
  target: TypedArray,
  to: number,
  targetStride: number,
  run: number,
  size: number,
): void {
  if (run === 1) {
    for (let i = 0; i < size; i++) target[to + i * targetStride] = source[from + i * sourceStride];
    return;
  }
  for (let done = 0; done < size; done += run, from += sourceStride, to += targetStride) {
    if (run >= LONG_RUN) target.set(source.subarray(from, from + run), to);
    else for (let i = 0; i < run; i++) target[to + i] = source[from + i];
  }
}

function clearRuns(
  target: TypedArray,
  to: number,
  stride: number,
  run: number,
  size: number,
): void {
  for (let done = 0; done < size; done += run, to += stride) {
    for (let i = 0; i < run; i++) target[to + i] = 0;
  }
}
