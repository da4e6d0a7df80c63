import { DummyVecEnv } from "../../vec-env/dummy-vec-env.js";
import type { Env } from "../../vec-env/env.js";

type Method = (...args: unknown[]) => unknown;

const MOVES = new WeakMap<Env, { count: number }>();

/**
 * One env that its owner still holds, and may play on between `learn` calls. Its `revision` counts
 * those moves too, so that training never goes on from an observation that is no longer true.
 */
export class BareVecEnv extends DummyVecEnv {
  readonly #moves: { readonly count: number };

  constructor(env: Env) {
    super([() => env]);
    this.#moves = MOVES.get(env) ?? countMoves(env);
  }

  override get revision(): number {
    return super.revision + this.#moves.count;
  }
}

/** Nothing but the env itself sees its calls, so its methods get a counter in front of them. */
function countMoves(env: Env): { count: number } {
  const moves = { count: 0 };
  MOVES.set(env, moves);
  for (const name of ["reset", "step", "setState"]) {
    const method = Reflect.get(env, name) as Method | undefined;
    if (typeof method !== "function") continue;
    const value: Method = function (this: unknown, ...args) {
      if (this === env) moves.count++;
      return method.apply(this, args);
    };
    // This fails quietly on a frozen env, whose moves then go unnoticed.
    Reflect.defineProperty(env, name, { value, writable: true, configurable: true });
  }
  return moves;
}
