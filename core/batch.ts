import { ARRAY_TYPES, type TypedArray } from "./arrays.js";
import { copyRow, selectRows } from "./copy-arrays.js";
import { OptionError } from "./errors.js";
import { inspect } from "./inspect.js";
import type { Dict, Space, SpaceValue, Tuple } from "./spaces/index.js";

/** A Batch's rows end to end: one typed array, or a Dict or Tuple of them. */
export type BatchData = TypedArray | BatchData[] | { [key: string]: BatchData };

/** Where observations came from, before VecNormalize and VecFrameStack changed them. */
export interface Origin {
  /** What the bare envs returned: one frame per row, not normalised. */
  readonly frames: Batch;
  /** If they are normalised: the same observations, stacked or not, in the env's own units. */
  readonly raw: Batch | undefined;
  /** If they are stacked: how many frames of each row are real. The older ones are zeros. */
  readonly depths: Int32Array | undefined;
  /** The normaliser whose statistics have taken them in, if one has. */
  readonly countedBy?: object | undefined;
  /** If they are normalised: gets the step that answers them, with the env's own rewards. */
  readonly answer?: { step?: object } | undefined;
}

/** The agent in a row of a multi-agent VecEnv. It is the same object for the agent's life. */
export type SeatedAgent = {
  readonly id: string;
  readonly team: string | number;
  /** How many times its world had been reset before it was born, since the VecEnv's own reset. */
  readonly game: number;
};

/** Rows are plain values, so their origins are kept beside them. Each has one row. */
const ROW_ORIGINS = new WeakMap<object, Origin>();

/** The origin of a row that `batch.at()` returned, if its Batch had one. */
export function originOf(value: unknown): Origin | undefined {
  return ROW_ORIGINS.get(value as object);
}

let lastRead: Batch<unknown> | undefined;

/** The latest normalised Batch whose values were read, and so may have been copied. */
export function lastReadNormalized(): Batch<unknown> | undefined {
  return lastRead;
}

function noteRead(batch: Batch<unknown>): void {
  if (batch.origin?.raw) lastRead = batch;
}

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
  /** For observations of many agents: 1 in the rows that act now. The other rows mean nothing. */
  acting: Uint8Array | undefined;
  /** For observations of many agents: who lives in each row. */
  agents: readonly (SeatedAgent | undefined)[] | undefined;
  /** For observations out of VecNormalize or VecFrameStack. It lets a model normalise only once. */
  origin: Origin | undefined;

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
    for (let row = 0; row < values.length; row++) {
      space.write(values[row], batch.columns, row);
      const origin = originOf(values[row]);
      if (origin) batch.origin ??= emptyOrigin(origin, batch.size);
    }
    if (batch.origin) for (let row = 0; row < batch.size; row++) batch.#setOrigin(row, values[row]);
    return batch;
  }

  get data(): BatchData {
    noteRead(this);
    let column = 0;
    const nest = (space: Space<unknown>): BatchData => {
      if (space.type !== "Dict" && space.type !== "Tuple") return this.columns[column++];
      const composite = space as Dict | Tuple;
      const spaces = composite.spaces as Record<string, Space>;
      return composite.assemble(composite.keys.map((key) => nest(spaces[key]))) as BatchData;
    };
    // The data of a single row is also a valid observation.
    return this.size === 1 ? this.#remember(nest(this.space), 0) : nest(this.space);
  }

  /** A copy of one row. Negative indices count from the end. `Row` may name what the space gives. */
  at<Row extends Value = Value>(index: number): NoInfer<Row> {
    const row = this.#row(index);
    noteRead(this);
    return this.#remember(this.space.read(this.columns, row) as Row, row);
  }

  /** Replaces one row. */
  set(index: number, value: unknown): void {
    const row = this.#row(index);
    this.space.write(value, this.columns, row);
    this.#setOrigin(row, value);
  }

  /** Overwrites a row with one of another Batch of the same layout. */
  copyRow(row: number, from: Batch<unknown>, fromRow: number): void {
    const { leaves } = this.space;
    for (let i = 0; i < leaves.length; i++)
      copyRow(this.columns[i], row, from.columns[i], fromRow, leaves[i].space.size);
  }

  /** A copy of some rows, with their action masks. */
  select(rows: readonly number[]): Batch<Value> {
    const chosen = new Batch(this.space, rows.length);
    for (let i = 0; i < rows.length; i++) chosen.copyRow(i, this, rows[i]);
    chosen.actionMasks = this.actionMasks && selectRows(this.actionMasks, this.size, rows);
    return chosen;
  }

  /** Takes over the episode starts, action masks and agents of the observations that these were made from. */
  standFor(source: Batch<unknown>): this {
    this.episodeStarts = source.episodeStarts;
    this.actionMasks = source.actionMasks;
    this.acting = source.acting;
    this.agents = source.agents;
    return this;
  }

  *[Symbol.iterator](): Iterator<Value> {
    for (let row = 0; row < this.size; row++) yield this.at(row);
  }

  #remember<Row>(value: Row, row: number): Row {
    if (this.origin && typeof value === "object") {
      const origin = emptyOrigin(this.origin, 1);
      copyOrigin(origin, 0, this.origin, row);
      ROW_ORIGINS.set(value as object, origin);
    }
    return value;
  }

  /** A value that remembers nothing counts as raw, as it does in `predict`. */
  #setOrigin(row: number, value: unknown): void {
    if (!this.origin) return;
    const origin = originOf(value);
    if (origin) copyOrigin(this.origin, row, origin, 0);
    else this.origin.raw?.set(row, value);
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

function emptyOrigin({ frames, raw, depths, countedBy, answer }: Origin, size: number): Origin {
  const emptyFrames = new Batch(frames.space, size);
  return {
    frames: emptyFrames,
    raw: raw === frames ? emptyFrames : raw && new Batch(raw.space, size),
    depths: depths && new Int32Array(size),
    countedBy,
    answer,
  };
}

function copyOrigin(to: Origin, row: number, from: Origin, fromRow: number): void {
  to.frames.copyRow(row, from.frames, fromRow);
  if (from.raw && to.raw !== to.frames) to.raw?.copyRow(row, from.raw, fromRow);
  if (to.depths && from.depths) to.depths[row] = from.depths[fromRow];
}

/** The same values in memory of their own, without what goes with observations. */
export function copyValues({ space, size, columns }: Batch): Batch {
  const copies = columns.map((column) => column.slice());
  return new Batch(space, size, copies);
}
