/** A value, or a promise of one. */
export type Awaitable<Value> = Value | Promise<Value>;

export function isThenable<Value>(value: Awaitable<Value>): value is Promise<Value> {
  return typeof (value as Partial<Promise<Value>> | undefined)?.then === "function";
}

/** Calls `next` at once on a plain value and later on a promise, so that sync envs stay sync. */
export function andThen<Value, Next>(
  value: Awaitable<Value>,
  next: (value: Value) => Awaitable<Next>,
): Awaitable<Next> {
  return isThenable(value) ? value.then(next) : next(value);
}
