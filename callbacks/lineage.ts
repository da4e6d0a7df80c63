import { WHOLE, allows } from "../core/options/index.js";
import type { Model } from "./model.js";

/** Training that one model object did, up to the timestep at which it was saved. */
export type Ancestor = { id: string; until: number };

const LINEAGES = new WeakMap<Model, Lineage>();

export function lineageOf(model: Model): Lineage {
  if (!LINEAGES.has(model)) LINEAGES.set(model, new Lineage(model));
  return LINEAGES.get(model)!;
}

/**
 * Which training a model came from. It tells a run's own files from those of other runs, also of
 * runs with the same seed and of those that were loaded from the same file.
 */
export class Lineage {
  readonly #model: Model;
  /** Undefined after loading a file that has no lineage, until `settle`. */
  #earlier: readonly Ancestor[] | undefined = [];
  /** Made only when files need it, so that equal runs without any give equal checkpoints. */
  #id: string | undefined;

  constructor(model: Model) {
    this.#model = model;
  }

  /** Names the run, which is the same for all that go on from its checkpoints. */
  identify(): string {
    // A page that is not served by HTTPS has no randomUUID.
    this.#id ??= crypto.getRandomValues(new Uint32Array(4)).join("-");
    return this.settle()[0]?.id ?? this.#id;
  }

  /** Whether a file whose lineage ends in `last` was saved by this model, or on the way to it. */
  includes(last: Ancestor): boolean {
    if (last.id === this.#id) return true;
    return this.settle().some(({ id, until }) => id === last.id && last.until <= until);
  }

  /** Call it before a loaded model trains on. */
  settle(): readonly Ancestor[] {
    const { algorithm, seed, numTimesteps } = this.#model;
    const envId = this.#model.getEnv()?.envId;
    return (this.#earlier ??= [{ id: idOfUnmarked(algorithm, envId, seed), until: numTimesteps }]);
  }

  getState(): readonly Ancestor[] {
    const earlier = this.settle();
    const until = this.#model.numTimesteps;
    if (until > (earlier.at(-1)?.until ?? Infinity)) this.identify();
    return this.#id === undefined ? earlier : [...earlier, { id: this.#id, until }];
  }

  setState(ancestors: readonly Ancestor[] | undefined): void {
    this.#earlier = ancestors;
  }
}

/** Files of the first releases have no lineage. This is the most that they say of their run. */
export function idOfUnmarked(algorithm: unknown, envId: unknown, seed: unknown): string {
  return JSON.stringify([algorithm, typeof envId === "string" ? envId : null, seed]);
}

export function isLineage(value: unknown): value is Ancestor[] {
  return (
    Array.isArray(value) &&
    value.every((one?: Ancestor) => typeof one?.id === "string" && allows(WHOLE, one.until))
  );
}
