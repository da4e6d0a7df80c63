import { ARRAY_TYPES } from "./arrays.js";
import type { TypedArray } from "./arrays.js";
import { OptionError } from "./errors.js";
import { inspect } from "./inspect.js";
import type { Dict, Space, SpaceValue, Tuple } from "./spaces/index.js";

/** A Batch's rows end to end: one typed array, or a Dict or Tuple of them. */
export type BatchData = TypedArray | BatchData[] | { [key: string]: BatchData };

/** Values of one space, packed: a row per env. */
export class Batch<Value = SpaceValue> implements Iterable<Value> {
  readonly space: Space<Value>;
  readonly size: number;
  /** One row-major array `[size, leaf size]` for each of the space's leaves. */
  readonly columns: readonly TypedArray[];
  /** For observations: whether each row is the first of its episode. */
  episodeStarts: boolean[] | undefined;
  /** For observations of envs with `actionMask()`: `[size, mask length]`, 1 where allowed. */
  actionMasks: Uint8Array | undefined;

  /** Wraps `columns` without copying, or allocates zeroed ones. */
  constructor(space: Space<Value>, size: number, columns?: readonly TypedArray[]) {
    this.space = space;
    this.size = size;
    this.columns =
      columns ??
      space.leaves.map((leaf) => new ARRAY_TYPES[leaf.space.dtype](size * leaf.space.size));
  }

  /** Packs `values`, checking each against `space`. */
  static from<Value>(space: Space<Value>, values: ArrayLike<unknown>): Batch<Value> {
    const batch = new Batch(space, values.length);
    for (let row = 0; row < values.length; row++) space.write(values[row], batch.columns, row);
    return batch;
  }

  get data(): BatchData {
    let column = 0;
    const nest = (space: Space<unknown>): BatchData => {
      if (space.type !== "Dict" && space.type !== "Tuple") return this.columns[column++];
      const composite = space as Dict | Tuple;
      const spaces = composite.spaces as Record<string, Space>;
      return composite.assemble(composite.keys.map((key) => nest(spaces[key]))) as BatchData;
    };
    return nest(this.space);
  }

  /** A copy of one row. Negative indices count from the end. */
  at(index: number): Value {
    return this.space.read(this.columns, this.#row(index));
  }

  /** Replaces one row. */
  set(index: number, value: unknown): void {
    this.space.write(value, this.columns, this.#row(index));
  }

  *[Symbol.iterator](): Iterator<Value> {
    for (let row = 0; row < this.size; row++) yield this.at(row);
  }

  #row(index: number): number {
    if (!Number.isInteger(index) || index < -this.size || index >= this.size) {
      throw new OptionError(
        `A Batch has no row ${inspect(index)}: its ${this.size} rows are numbered from 0.`,
      );
    }
    return index < 0 ? index + this.size : index;
  }
}
