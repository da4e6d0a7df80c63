import { Batch, type Serializable, type Space, type TypedArray } from "../../../core/index.js";
import type { SavedState } from "../../storage/saved-state.js";

/** Below this, what follows a position no longer changes its target. */
const FADED = 1e-4;

/**
 * The latest positions of some worlds' games, with what a search made of each. A value's target is
 * the λ-return of the searches' values v, as far as the game has gone:
 *   G[t] = (1 − λ) v[t] + λ (r[t] + discount[t] G[t+1])
 * The discount is negative where the other player moves next, and 0 at the game's end.
 */
export class PositionBuffer {
  /** Raw observations, with `actionMasks`. */
  readonly positions: Batch;
  readonly policies: Float32Array;
  readonly returns: Float32Array;
  /** How many positions there have been. Position `i` lies in row `i % capacity`. */
  #added = 0;
  /** For each row: how many positions ago its game's last one was, or 0, and the discount after it. */
  readonly #gaps: Int32Array;
  readonly #discounts: Float32Array;
  /** For each world: its game's latest position, or −1, and that one's r − v. */
  readonly #latest: Float64Array;
  readonly #errors: Float64Array;

  constructor(space: Space, actionCount: number, capacity: number, nWorlds: number) {
    this.positions = new Batch(space, capacity);
    this.positions.actionMasks = new Uint8Array(capacity * actionCount);
    this.policies = new Float32Array(capacity * actionCount);
    this.returns = new Float32Array(capacity);
    this.#gaps = new Int32Array(capacity);
    this.#discounts = new Float32Array(capacity);
    this.#latest = new Float64Array(nWorlds).fill(-1);
    this.#errors = new Float64Array(nWorlds);
  }

  get size(): number {
    return Math.min(this.#added, this.positions.size);
  }

  /** The row whose position and policy the caller must fill before it calls `add`. */
  get nextRow(): number {
    return this.#added % this.positions.size;
  }

  /** `discount` is undefined where the game was cut short, so that the value stands as it is. */
  add(
    world: number,
    value: number,
    reward: number,
    discount: number | undefined,
    lambda: number,
  ): void {
    const row = this.nextRow;
    const previous = this.#latest[world];
    const position = this.#added++;
    if (this.#holds(previous)) {
      const error = this.#errors[world] + this.#discounts[previous % this.positions.size] * value;
      this.#correct(previous, error, lambda);
    }
    this.returns[row] = value;
    this.#gaps[row] = previous < 0 ? 0 : position - previous;
    this.#discounts[row] = discount ?? 0;
    this.#errors[world] = reward - value;
    this.#latest[world] = discount ? position : -1;
    if (discount === 0) this.#correct(position, reward - value, lambda);
  }

  /** The games that were running will not go on. */
  cut(): void {
    this.#latest.fill(-1);
  }

  getState(): Serializable {
    const { size, positions } = this;
    const columns = this.#columns().map((data) =>
      data.slice(0, (data.length / positions.size) * size),
    );
    const games = { latest: this.#latest.slice(), errors: this.#errors.slice() };
    const counts = { added: this.#added, size, nWorlds: this.#latest.length };
    return { ...counts, ...games, columns: { ...columns } };
  }

  /** With another capacity or number of worlds, the newest positions stay and their games are cut. */
  setState(saved: SavedState): void {
    const capacity = this.positions.size;
    const added = saved.count("added");
    const size = saved.count("size", added);
    const kept = Math.min(size, capacity);
    const isSame = size === Math.min(added, capacity);
    this.#added = isSame ? added : kept;
    this.#columns().forEach((data, i) => {
      const width = data.length / capacity;
      const fits = (rows: TypedArray): boolean =>
        rows instanceof data.constructor && rows.length === size * width;
      const rows = saved.part("columns").read(`${i}`, `a column of ${size} positions`, fits);
      for (let back = 1; back <= kept; back++) {
        const from = ((added - back) % size) * width;
        data.set(rows.subarray(from, from + width), ((this.#added - back) % capacity) * width);
      }
    });
    if (!isSame || saved.count("nWorlds") !== this.#latest.length) return;
    saved.copyInto("latest", this.#latest);
    saved.copyInto("errors", this.#errors);
  }

  #columns(): TypedArray[] {
    const { columns, actionMasks } = this.positions;
    return [...columns, actionMasks!, this.policies, this.returns, this.#gaps, this.#discounts];
  }

  #holds(position: number): boolean {
    return position >= this.#added - this.size && position < this.#added;
  }

  /** Passes one step's temporal-difference error back through its game. */
  #correct(position: number, error: number, lambda: number): void {
    const capacity = this.positions.size;
    for (let share = lambda; Math.abs(share) > FADED;) {
      this.returns[position % capacity] += share * error;
      const gap = this.#gaps[position % capacity];
      if (gap <= 0 || !this.#holds((position -= gap))) return;
      share *= lambda * this.#discounts[position % capacity];
    }
  }
}
