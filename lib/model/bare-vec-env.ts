import { countCalls } from "../../vec-env/call-counter.js";
import { DummyVecEnv } from "../../vec-env/dummy-vec-env.js";
import type { Env } from "../../vec-env/env.js";

/**
 * One env that its owner still holds, and may play on between `learn` calls. Its `revision` counts
 * those moves too, so that training never goes on from an observation that is no longer true.
 */
export class BareVecEnv extends DummyVecEnv {
  readonly #moves: { readonly count: number };

  constructor(env: Env) {
    super([() => env]);
    this.#moves = countCalls(env);
  }

  override get revision(): number {
    return super.revision + this.#moves.count;
  }
}
