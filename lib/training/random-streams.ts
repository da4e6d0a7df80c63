import { Random, type RandomState } from "../../core/random.js";
import type { SavedState } from "../storage/saved-state.js";

/** A model's generators. Each use has its own, so that one never disturbs another. */
export class RandomStreams {
  #seed: number;
  readonly #streams = new Map<string, Random>();

  constructor(seed: number) {
    this.#seed = seed;
  }

  get seed(): number {
    return this.#seed;
  }

  /** Always the same generator for one name. */
  get(name: string): Random {
    let stream = this.#streams.get(name);
    if (!stream) this.#streams.set(name, (stream = new Random(this.#seed, name)));
    return stream;
  }

  reseed(seed: number): void {
    this.#seed = seed;
    for (const [name, stream] of this.#streams) stream.setState(new Random(seed, name).getState());
  }

  getState(): { seed: number; streams: Record<string, RandomState> } {
    const states = Array.from(
      this.#streams,
      ([name, stream]) => [name, stream.getState()] as const,
    );
    return { seed: this.#seed, streams: Object.fromEntries(states) };
  }

  setState(saved: SavedState): void {
    this.reseed(saved.count("seed"));
    const streams = saved.part("streams");
    for (const name of streams.keys) streams.restore(name, this.get(name));
  }
}
