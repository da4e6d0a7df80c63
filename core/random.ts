import { isList } from "./arrays.js";
import { OptionError } from "./errors.js";
import { inspect } from "./inspect.js";
import { WHOLE, checkOption } from "./options/index.js";

/** The four 32-bit words of a generator. */
export type RandomState = readonly number[];

/** A seed from the system's entropy, for runs that were given none. */
export function randomSeed(): number {
  return crypto.getRandomValues(new Uint32Array(1))[0];
}

/**
 * A seedable generator whose state can be saved: xoshiro128** (Blackman and Vigna 2018,
 * arXiv:1805.01407). One seed gives an independent sequence for each `stream` name.
 */
export class Random {
  readonly #words = new Int32Array(4);

  constructor(seed: number = randomSeed(), stream = "") {
    checkOption("A random generator", "seed", seed, WHOLE);
    const key = `${seed}/${stream}`;
    for (let word = 0; word < 4; word++) {
      let hash = Math.imul(word + 1, 0x9e3779b9);
      for (let i = 0; i < key.length; i++) hash = avalanche(hash + key.charCodeAt(i));
      this.#words[word] = hash;
    }
  }

  /** 32 random bits, as an unsigned integer. */
  bits(): number {
    const s = this.#words;
    const result = Math.imul(rotateLeft(Math.imul(s[1], 5), 7), 9);
    const shifted = s[1] << 9;
    s[2] ^= s[0];
    s[3] ^= s[1];
    s[1] ^= s[2];
    s[0] ^= s[3];
    s[2] ^= shifted;
    s[3] = rotateLeft(s[3], 11);
    return result >>> 0;
  }

  /** Uniform between 0 and 1, both excluded. */
  uniform(): number;
  /** Uniform between `low` and `high`, both excluded. */
  uniform(low: number, high: number): number;
  uniform(low = 0, high?: number): number {
    if (high === undefined && low !== 0) throw oneBound(low);
    return low + ((high ?? 1) - low) * (this.bits() + 0.5) * 2 ** -32;
  }

  /** A uniform integer from 0 to `count` − 1. */
  integer(count: number): number;
  integer(count: number, high?: number): number {
    if (high !== undefined || !(count >= 0)) throw notACount(count, high);
    return Math.floor(this.uniform() * count);
  }

  /** Normal, by Marsaglia's polar method. The spare value is dropped to keep no state. */
  normal(mean = 0, std = 1): number {
    for (;;) {
      const x = this.uniform(-1, 1);
      const y = this.uniform(-1, 1);
      const radius = x * x + y * y;
      if (radius < 1) return mean + std * x * Math.sqrt((-2 * Math.log(radius)) / radius);
    }
  }

  /** Fills `out` with uniform values that stay strictly between 0 and 1 in float32. */
  fillUniform(out: Float32Array): void {
    for (let i = 0; i < out.length; i++) out[i] = ((this.bits() >>> 9) + 0.5) * 2 ** -23;
  }

  fillNormal(out: Float32Array | Float64Array): void {
    for (let i = 0; i < out.length; i++) out[i] = this.normal();
  }

  /** Shuffles `items` in place, and returns them. */
  shuffle<Items extends { length: number; [index: number]: unknown }>(items: Items): Items {
    for (let i = items.length - 1; i > 0; i--) {
      const j = this.integer(i + 1);
      const item = items[i];
      items[i] = items[j];
      items[j] = item;
    }
    return items;
  }

  getState(): RandomState {
    return Array.from(this.#words);
  }

  setState(state: RandomState): void {
    // From all zeros the generator would never move.
    const words = isList(state) ? Array.from(state) : [];
    if (words.length !== 4 || !words.every(Number.isInteger) || !words.some((word) => word | 0)) {
      throw new OptionError(`${inspect(state)} is not a state that Random.getState() returned.`);
    }
    this.#words.set(state);
  }
}

function oneBound(bound: number): OptionError {
  const given = inspect(bound);
  return new OptionError(
    `random.uniform(${given}) needs both bounds or neither, as in random.uniform(0, ${given}).`,
  );
}

/** Two bounds are refused because NumPy excludes the upper one, and `search.int` includes it. */
function notACount(count: number, high: number | undefined): OptionError {
  const rule = "random.integer(count) takes one number, and gives 0 to count − 1";
  if (high === undefined) return new OptionError(`${rule}, but it was given ${inspect(count)}.`);
  const [from, to] = [inspect(count), inspect(high)];
  return new OptionError(
    `${rule}, but it was given ${from} and ${to}. Write ${from} + random.integer(${high - count}) ` +
      `to exclude ${to}, or ${from} + random.integer(${high - count + 1}) to include it.`,
  );
}

function rotateLeft(word: number, by: number): number {
  return (word << by) | (word >>> (32 - by));
}

function avalanche(word: number): number {
  word = Math.imul(word ^ (word >>> 16), 0x85ebca6b);
  word = Math.imul(word ^ (word >>> 13), 0xc2b2ae35);
  return word ^ (word >>> 16);
}
