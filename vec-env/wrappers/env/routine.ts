import { isThenable } from "../../../core/and-then.js";
import type { Awaitable } from "../../env.js";

/** Several calls to an env that may or may not be async, written with `yield* settled(call)`. */
export type Routine<Result> = Generator<unknown, Result, unknown>;

/** Like `await`, inside a Routine. */
export function* settled<Value>(value: Awaitable<Value>): Routine<Value> {
  return (isThenable(value) ? yield value : value) as Value;
}

/** Runs a Routine, without a promise unless one of its calls gives one. */
export function run<Result>(routine: Routine<Result>, input?: unknown): Awaitable<Result> {
  const { done, value } = routine.next(input);
  return done ? value : (value as Promise<unknown>).then((output) => run(routine, output));
}
