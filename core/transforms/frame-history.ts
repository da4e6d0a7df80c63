import { isList, type TypedArray } from "../arrays.js";
import { Batch, copyValues } from "../batch.js";
import { UsageError } from "../errors.js";
import { clearRow, type FrameStack } from "./frame-stack.js";

export type SavedHistory = { columns: readonly TypedArray[]; depths: Int32Array };

/** The latest frames of several running episodes, a row for each. */
export class FrameHistory {
  /** Changes in place; hand out `snapshot()` instead. */
  readonly stacks: Batch;
  /** How many frames of each row belong to its episode. */
  readonly depths: Int32Array;
  readonly #stack: FrameStack;

  constructor(stack: FrameStack, size: number) {
    this.#stack = stack;
    this.stacks = new Batch(stack.stackedSpace, size);
    this.depths = new Int32Array(size);
  }

  /** Adds a frame to every row but the `still` ones, after clearing those that start an episode. */
  push(frames: Batch, episodeStarts?: readonly boolean[], still?: readonly number[]): void {
    // A row with no frames yet takes the one that is there.
    const kept = still?.filter(this.#hasFrames);
    if (!kept?.length) return this.#pushAll(frames, episodeStarts);
    const stacks = this.stacks.select(kept);
    const depths = kept.map((row) => this.depths[row]);
    this.#pushAll(frames, episodeStarts);
    kept.forEach((row, i) => {
      this.stacks.copyRow(row, stacks, i);
      this.depths[row] = depths[i];
    });
  }

  readonly #hasFrames = (row: number): boolean => this.depths[row] > 0;

  #pushAll(frames: Batch, episodeStarts?: readonly boolean[]): void {
    const { depths } = this;
    for (let row = 0; row < depths.length; row++) {
      if (episodeStarts?.[row]) {
        clearRow(this.stacks, row);
        depths[row] = 0;
      }
      if (depths[row] < this.#stack.nStack) depths[row]++;
    }
    this.#stack.push(this.stacks, frames);
  }

  /** A separate history that goes on from one row. */
  fork(row: number): FrameHistory {
    const fork = new FrameHistory(this.#stack, 1);
    fork.#copyRow(0, this, row);
    return fork;
  }

  snapshot(): Batch {
    return copyValues(this.stacks);
  }

  save(): SavedHistory {
    return { columns: this.snapshot().columns, depths: this.depths.slice() };
  }

  restore(saved: SavedHistory | undefined): void {
    const own = [this.depths, ...this.stacks.columns];
    const given = own.map((_, i) => (i === 0 ? saved?.depths : saved?.columns?.[i - 1]));
    if (!given.every((values, i) => isList(values) && values.length === own[i].length)) {
      throw new UsageError("The saved frames are of another stack. Use the same nStack and envs.");
    }
    own.forEach((values, i) => values.set(given[i]!));
  }

  #copyRow(row: number, from: FrameHistory, fromRow: number): void {
    this.stacks.copyRow(row, from.stacks, fromRow);
    this.depths[row] = from.depths[fromRow];
  }
}
