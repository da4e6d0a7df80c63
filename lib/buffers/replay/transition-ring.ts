import type { Batch, Serializable, Space, TypedArray } from "../../../core/index.js";
import type { FrameStack } from "../../../core/transforms/frame-stack.js";
import { actionSize } from "../../../core/acting/env-actions.js";
import { damaged, type SavedState } from "../../storage/saved-state.js";
import { FramePool } from "./frame-pool.js";
import { Priorities } from "./priorities.js";
import { toStoredAction } from "./stored-actions.js";
import { StoredMasks } from "./stored-masks.js";
import { AFTER, BEFORE, StoredObservations } from "./stored-observations.js";

export const [TERMINATED, TRUNCATED] = [1, 2];
/** In place of a serial number. */
export const NONE = -1;

export interface RingLayout {
  /** Stacked, but not normalised. */
  readonly observationSpace: Space;
  readonly actionSpace: Space;
  readonly stack: FrameStack | undefined;
}

/** A transition as rows of Batches. Observations may be normalised, and carry the action masks. */
export interface Entry {
  observations: Batch;
  actions: Batch;
  /** Of both `observations` and `actions`. */
  row: number;
  nextObservations: Batch;
  nextRow: number;
  reward: number;
  flags: number;
}

/**
 * The latest `capacity` transitions, numbered serially in the order of their arrival. Each comes
 * from a *stream*, such as one env, and is linked to its neighbours in the episode. So episodes may
 * interleave in any way, and whatever follows links never meets another episode or the write position.
 */
export class TransitionRing {
  readonly layout: RingLayout;
  readonly capacity: number;
  readonly frames: FramePool;
  readonly actionSize: number;
  /** Choices count from 0, and a Box's bounds are −1 and 1. */
  readonly actions: Float32Array;
  readonly rewards: Float32Array;
  readonly flags: Uint8Array;
  /** The serial number of the next transition. */
  added = 0;
  size = 0;
  /** The serial number that goes to slot 0 in this round of the ring. */
  #lapStart = 0;
  readonly #observations: StoredObservations;
  readonly #masks: StoredMasks;
  /** Differences in serial number to the neighbours in the episode, or 0. */
  readonly #toNext: Int32Array;
  readonly #toPrevious: Int32Array;
  #priorities: Priorities | undefined;
  /** The last transition of each running episode, by stream. */
  readonly #tails = new Map<number, number>();

  constructor(layout: RingLayout, capacity: number) {
    this.layout = layout;
    this.capacity = capacity;
    this.frames = new FramePool(layout.observationSpace, layout.stack);
    this.actionSize = actionSize(layout.actionSpace);
    this.actions = new Float32Array(capacity * this.actionSize);
    this.rewards = new Float32Array(capacity);
    this.flags = new Uint8Array(capacity);
    this.#observations = new StoredObservations(this.frames, capacity);
    this.#masks = new StoredMasks(layout.actionSpace, capacity);
    this.#toNext = new Int32Array(capacity);
    this.#toPrevious = new Int32Array(capacity);
  }

  /** The serial number of the oldest transition. */
  get oldest(): number {
    return this.added - this.size;
  }

  get hasMasks(): boolean {
    return this.#masks.forbidden !== undefined;
  }

  /** They are kept from the first use on. */
  get priorities(): Priorities {
    if (this.#priorities) return this.#priorities;
    this.#priorities = new Priorities(this.capacity);
    for (let i = this.oldest; i < this.added; i++) this.#priorities.set(this.slotOf(i), 1);
    return this.#priorities;
  }

  /** For a transition that is stored, or the next one. */
  slotOf(serial: number): number {
    // A division for each access would be much of the cost of drawing a batch.
    const slot = serial - this.#lapStart;
    return slot < 0 ? slot + this.capacity : slot;
  }

  serialOf(slot: number): number {
    return this.oldest + ((slot - this.slotOf(this.oldest) + this.capacity) % this.capacity);
  }

  next(serial: number): number {
    const gap = this.#toNext[this.slotOf(serial)];
    return gap === 0 ? NONE : serial + gap;
  }

  previous(serial: number): number {
    const gap = this.#toPrevious[this.slotOf(serial)];
    return gap === 0 || serial - gap < this.oldest ? NONE : serial - gap;
  }

  /** Adds a transition that goes on from the stream's last one, unless that ended or was cut. */
  add(stream: number, entry: Entry): void {
    const slot = this.slotOf(this.added);
    const tail = this.#tail(stream);
    const observations = this.#observations;
    if (tail === NONE) observations.begin(entry.observations, entry.row);
    else observations.follow(this.slotOf(tail));
    observations.store(slot, entry.nextObservations, entry.nextRow, this.size === this.capacity);
    if (tail !== NONE) this.#toNext[this.slotOf(tail)] = this.added - tail;
    this.#toPrevious[slot] = tail === NONE ? 0 : this.added - tail;
    this.#toNext[slot] = 0;
    toStoredAction(entry.actions, entry.row, this.actions, slot);
    this.rewards[slot] = entry.reward;
    this.flags[slot] = entry.flags;
    this.#masks.store(slot, BEFORE, entry.observations.actionMasks, entry.row);
    this.#masks.store(slot, AFTER, entry.nextObservations.actionMasks, entry.nextRow);
    this.#priorities?.set(slot, this.#priorities.highest);
    this.#tails.set(stream, entry.flags === 0 ? this.added : NONE);
    if (++this.added === this.#lapStart + this.capacity) this.#lapStart = this.added;
    if (this.size < this.capacity) this.size++;
  }

  /** Whether the stream's last transition led to this observation. */
  leadsTo(stream: number, observations: Batch, row: number): boolean {
    const tail = this.#tail(stream);
    return tail !== NONE && this.#observations.leadsTo(this.slotOf(tail), observations, row);
  }

  /** Truncates the running episode of a stream. */
  cut(stream: number): void {
    const tail = this.#tail(stream);
    if (tail !== NONE) this.flags[this.slotOf(tail)] = TRUNCATED;
    this.#tails.delete(stream);
  }

  get streams(): number[] {
    return [...this.#tails.keys()];
  }

  /**
   * Brings transitions into the processor's cache. In loops this short their misses overlap, where
   * reading them one by one waits for each. The result means nothing, but must be kept.
   */
  prefetch(serials: Float64Array): number {
    const { ids, width } = this.#observations;
    let sum = 0;
    for (let i = 0; i < serials.length; i++) {
      const slot = this.slotOf(serials[i]);
      sum += ids[slot * width] + this.actions[slot * this.actionSize];
      sum += this.rewards[slot] + this.flags[slot] + this.#toNext[slot];
    }
    for (let i = 0; i < serials.length; i++) {
      const end = (this.slotOf(serials[i]) + 1) * width;
      sum += this.frames.peek(ids[end - 2]) + this.frames.peek(ids[end - 1]);
    }
    return sum;
  }

  /** Writes the raw observation `BEFORE` or `AFTER`, and returns how many of its frames are real. */
  readObservation(serial: number, side: number, out: readonly TypedArray[], row: number): number {
    return this.#observations.read(this.slotOf(serial), side, out, row);
  }

  /** Writes one leaf of the newest frame after a transition. */
  readNextLeaf(serial: number, leaf: number, out: TypedArray, row: number): void {
    this.#observations.readNextLeaf(this.slotOf(serial), leaf, out, row);
  }

  readMask(serial: number, side: number, out: Uint8Array, row: number, length: number): void {
    this.#masks.read(this.slotOf(serial), side, out, row, length);
  }

  /** The transitions from oldest to newest. */
  getState(): Serializable {
    const { added, size, oldest } = this;
    const start = this.slotOf(oldest);
    const untilWrap = Math.min(size, this.capacity - start);
    const columns = this.#columns().map(([name, column]) => {
      const width = column.length / this.capacity;
      const ordered = new (column.constructor as Uint8ArrayConstructor)(size * width);
      ordered.set(column.subarray(start * width, (start + untilWrap) * width));
      ordered.set(column.subarray(0, (size - untilWrap) * width), untilWrap * width);
      return [name, ordered] as const;
    });
    const priorities = this.#priorities;
    const tails = [...this.#tails].filter(([stream]) => this.#tail(stream) !== NONE);
    return {
      added,
      size,
      nStack: this.frames.nStack,
      ...Object.fromEntries(columns),
      frames: this.frames.getState(),
      tails: tails.sort(([a], [b]) => a - b),
      highestPriority: priorities?.highest,
      priorities:
        priorities && new Float64Array(size).map((_, i) => priorities.get(this.slotOf(oldest + i))),
    };
  }

  /** For a new ring. Of more transitions than it has room for, it takes the newest. */
  setState(saved: SavedState): void {
    this.added = saved.count("added");
    this.#lapStart = this.added - (this.added % this.capacity);
    const stored = saved.count("size", this.added);
    const size = (this.size = Math.min(stored, this.capacity));
    const newest = <Column extends TypedArray>(name: string, like: Column, width = 1): Column =>
      saved
        .read<Column>(
          name,
          `a ${like.constructor.name} of length ${stored * width}`,
          (column) => column instanceof like.constructor && column.length === stored * width,
        )
        .subarray((stored - size) * width) as Column;

    if (saved.has("forbidden")) this.#masks.allocate();
    const start = this.slotOf(this.oldest);
    for (const [name, column] of this.#columns()) {
      const width = column.length / this.capacity;
      const ordered = newest(name, column, width);
      column.set(ordered.subarray(0, (this.capacity - start) * width), start * width);
      column.set(ordered.subarray((this.capacity - start) * width));
    }
    const ids = newest("frameIds", this.#observations.ids, this.#observations.width);
    this.frames.setState(saved.part("frames"), ids);
    this.#restoreLinks(saved);
    if (saved.has("priorities")) {
      this.#restorePriorities(saved, newest("priorities", new Float64Array()));
    }
  }

  #columns(): [string, TypedArray][] {
    const { actions, rewards, flags } = this;
    const { forbidden } = this.#masks;
    const columns = {
      frameIds: this.#observations.ids,
      actions,
      rewards,
      flags,
      toNext: this.#toNext,
    };
    return Object.entries(forbidden ? { ...columns, forbidden } : columns);
  }

  #restoreLinks(saved: SavedState): void {
    for (let serial = this.oldest; serial < this.added; serial++) {
      const gap = this.#toNext[this.slotOf(serial)];
      const hasHole = this.#observations.hasHole(this.slotOf(serial));
      if (gap < 0 || serial + gap >= this.added || hasHole) {
        throw damaged(`transition ${serial} of its replay buffer refers to one that is not there.`);
      }
      if (gap > 0) this.#toPrevious[this.slotOf(serial + gap)] = gap;
    }
    const isTail = (tail: number[]): boolean =>
      Array.isArray(tail) && tail.every(Number.isInteger) && tail[1] < this.added;
    const tails = saved.read<number[][]>(
      "tails",
      "pairs of a stream and a transition",
      (tails) => Array.isArray(tails) && tails.every(isTail),
    );
    for (const [stream, serial] of tails) this.#tails.set(stream, serial);
  }

  #restorePriorities(saved: SavedState, values: Float64Array): void {
    const priorities = (this.#priorities = new Priorities(this.capacity));
    priorities.highest = saved.read<number>(
      "highestPriority",
      "finite, and the highest of priorities that are all above 0",
      (most) => Number.isFinite(most) && most > 0 && values.every((x) => x > 0 && x <= most),
    );
    values.forEach((priority, i) => priorities.set(this.slotOf(this.oldest + i), priority));
  }

  #tail(stream: number): number {
    const tail = this.#tails.get(stream) ?? NONE;
    return tail < this.oldest ? NONE : tail;
  }
}
