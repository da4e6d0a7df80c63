type Method = (...args: unknown[]) => unknown;

const COUNTERS = new WeakMap<object, { count: number }>();

/** Nothing but an env itself sees its owner's calls, so its methods get a counter in front of them. */
export function countCalls(env: object): { readonly count: number } {
  const known = COUNTERS.get(env);
  if (known) return known;
  const calls = { count: 0 };
  COUNTERS.set(env, calls);
  for (const name of ["reset", "step", "setState"]) {
    const method = Reflect.get(env, name) as Method | undefined;
    if (typeof method !== "function") continue;
    const value: Method = function (this: unknown, ...args) {
      if (this === env) calls.count++;
      return method.apply(this, args);
    };
    // This fails quietly on a frozen env, whose calls then go unnoticed.
    Reflect.defineProperty(env, name, { value, writable: true, configurable: true });
  }
  return calls;
}
