import { Batch, originOf, type Space } from "../../../core/index.js";

/** Keeps what `explore` was last given, since an env may overwrite that array in its step. */
export class ExploredObservation {
  readonly #copy: Batch;
  #given: unknown;

  /** `space` is the observations' before normalising. */
  constructor(space: Space) {
    this.#copy = new Batch(space, 1);
  }

  note(given: unknown): void {
    // What a VecEnv gives is never overwritten, and may carry raw values that a copy would lose.
    const mayChange = typeof given === "object" && !(given instanceof Batch) && !originOf(given);
    this.#given = mayChange ? given : undefined;
    if (mayChange) this.#copy.set(0, given);
  }

  /** `observation` as it was when it was noted. Only the first transition after that is the step's. */
  restore(observation: unknown): unknown {
    const isNoted = observation !== undefined && observation === this.#given;
    this.#given = undefined;
    return isNoted ? this.#copy.at(0) : observation;
  }
}
