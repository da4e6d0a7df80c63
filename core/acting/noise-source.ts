import type { Random } from "../random.js";
import type { Noise } from "./noise.js";

/** The noise that one player samples with. Held noise is drawn once for each row, until a reset. */
export class NoiseSource {
  /** Who each row belongs to, where that changes from call to call. */
  owners: readonly string[] | undefined;
  readonly #noise: Noise;
  readonly #random: Random;
  readonly #held = new Map<number | string, Float32Array>();

  constructor(noise: Noise, random: Random) {
    this.#noise = noise;
    this.#random = random;
  }

  /** Fills `out`, from its start, for `count` rows that begin at row `first`. */
  write(out: Float32Array, first: number, count: number): void {
    const { isHeld, size } = this.#noise;
    if (!isHeld) return this.#noise.fill(out, this.#random);
    for (let i = 0; i < count; i++) {
      const owner = this.owners?.[first + i] ?? first + i;
      if (!this.#held.has(owner)) this.#held.set(owner, this.#draw());
      out.set(this.#held.get(owner)!, i * size);
    }
  }

  /** Drops what is held for the flagged rows, or for all. */
  reset(rows?: readonly boolean[]): void {
    if (!rows) this.#held.clear();
    else if (this.#held.size > 0) rows.forEach((starts, row) => starts && this.#held.delete(row));
  }

  forget(owner: string): void {
    this.#held.delete(owner);
  }

  #draw(): Float32Array {
    const values = new Float32Array(this.#noise.size);
    this.#noise.fill(values, this.#random);
    return values;
  }
}
