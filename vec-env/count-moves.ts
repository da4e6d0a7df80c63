type Method = (...args: unknown[]) => unknown;

const MOVES = new WeakMap<object, { count: number }>();

/** Nothing but an env itself sees its owner's calls, so its methods get a counter in front of them. */
export function movesOf(env: object): { readonly count: number } {
  const known = MOVES.get(env);
  if (known) return known;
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
