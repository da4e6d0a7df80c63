import type { Batch, TypedArray } from "../../../core/index.js";
import { BLANK, type FramePool } from "./frame-pool.js";

/** The two observations of a transition. */
export const [BEFORE, AFTER] = [0, 1];

/** The observations of each slot's transition, as the ids of frames that neighbours share. */
export class StoredObservations {
  /** `width` frames for each slot: all but the last are the observation, all but the first the next. */
  readonly ids: Int32Array;
  readonly width: number;
  readonly #frames: FramePool;
  /** Those of the transition that is being added. */
  readonly #newIds: Int32Array;

  constructor(frames: FramePool, capacity: number) {
    this.#frames = frames;
    this.width = frames.nStack + 1;
    this.ids = new Int32Array(capacity * this.width);
    this.#newIds = new Int32Array(this.width);
  }

  /** The next transition starts from this observation. */
  begin(observations: Batch, row: number): void {
    const frames = this.#frames;
    const { columns } = rawOf(observations);
    const depths = observations.origin?.depths;
    let isBlank = true;
    for (let place = 0; place < frames.nStack; place++) {
      const age = frames.nStack - 1 - place;
      isBlank &&=
        age > 0 && (depths ? age >= depths[row] : frames.matches(BLANK, columns, row, place));
      this.#newIds[place] = isBlank ? BLANK : frames.add(columns, row, place);
    }
  }

  /** The next transition starts where the one in `slot` led. */
  follow(slot: number): void {
    const first = slot * this.width + AFTER;
    for (let i = 0; i < this.width - 1; i++) this.#newIds[i] = this.ids[first + i];
  }

  /** After `begin` or `follow`: stores the transition that led to `next`. */
  store(slot: number, next: Batch, row: number, overwrites: boolean): void {
    const frames = this.#frames;
    const newIds = this.#newIds;
    newIds[frames.nStack] = frames.add(rawOf(next).columns, row, frames.nStack - 1);
    // The transition that is overwritten may be the one whose frames this one takes over.
    for (let i = 0; i < newIds.length; i++) frames.retain(newIds[i]);
    for (let i = 0, at = slot * this.width; i < newIds.length; i++, at++) {
      if (overwrites) frames.release(this.ids[at]);
      this.ids[at] = newIds[i];
    }
  }

  leadsTo(slot: number, observations: Batch, row: number): boolean {
    const { columns } = rawOf(observations);
    for (let place = 0; place < this.#frames.nStack; place++) {
      const id = this.ids[slot * this.width + AFTER + place];
      if (!this.#frames.matches(id, columns, row, place)) return false;
    }
    return true;
  }

  read(slot: number, side: number, out: readonly TypedArray[], row: number): number {
    return this.#frames.read(this.ids, slot * this.width + side, out, row);
  }

  readNextLeaf(slot: number, leaf: number, out: TypedArray, row: number): void {
    this.#frames.readLeaf(this.ids[(slot + 1) * this.width - 1], leaf, out, row);
  }

  /** Blanks may come only before the first real frame, which is in both observations. */
  hasHole(slot: number): boolean {
    const { ids, width } = this;
    const end = (slot + 1) * width;
    for (let at = end - width + 1; at < end; at++) {
      if (ids[at] === BLANK && ids[at - 1] !== BLANK) return true;
    }
    return ids[end - 2] === BLANK;
  }
}

/** Statistics move on, so a buffer keeps what the env gave and normalises it when it is drawn. */
function rawOf(observations: Batch): Batch {
  return observations.origin?.raw ?? observations;
}
