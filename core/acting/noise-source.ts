import type { Random } from "../random.js";
import type { Noise } from "./noise.js";

/** The noise that one player samples with. Held noise is drawn once for each row, until a reset. */
export class NoiseSource {
  readonly #noise: Noise;
  readonly #random: Random;
  readonly #held: (Float32Array | undefined)[] = [];

  constructor(noise: Noise, random: Random) {
    this.#noise = noise;
    this.#random = random;
  }

  /** Fills `out`, from its start, for `count` rows that begin at row `first`. */
  write(out: Float32Array, first: number, count: number): void {
    const { isHeld, size } = this.#noise;
    if (!isHeld) return this.#noise.fill(out, this.#random);
    for (let i = 0; i < count; i++) out.set((this.#held[first + i] ??= this.#draw()), i * size);
  }

  /** Drops what is held for the flagged rows, or for all. */
  reset(rows?: readonly boolean[]): void {
    for (let row = 0; row < this.#held.length; row++) {
      if (!rows || rows[row]) this.#held[row] = undefined;
    }
  }

  #draw(): Float32Array {
    const values = new Float32Array(this.#noise.size);
    this.#noise.fill(values, this.#random);
    return values;
  }
}
