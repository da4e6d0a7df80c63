import { requirePackage } from "./node.js";
import type { Entry } from "./workers/entry-path.js";

/** Modules that were imported beforehand, where `require` cannot load an ES module. */
export const preloaded = new Map<Entry, object>();

/** Stands for an export of `entry`, which is loaded when that is first called, extended or read. */
export function onDemand(entry: Entry, name: string): unknown {
  let found: typeof Object | undefined;
  const real = (): typeof Object =>
    (found ??= Reflect.get(preloaded.get(entry) ?? requirePackage(entry), name) as typeof Object);
  // A bound function can be constructed, and has no fixed property to contradict the real one's.
  const standIn: object = new Proxy(function () {}.bind(null), {
    apply: (_, self, args) => Reflect.apply(real(), self, args) as unknown,
    construct: (_, args, Class) =>
      Reflect.construct(real(), args, Class === standIn ? real() : Class) as object,
    get: (_, key) => Reflect.get(real(), key) as unknown,
    has: (_, key) => key in real(),
    ownKeys: () => Reflect.ownKeys(real()),
    getOwnPropertyDescriptor(_, key) {
      const descriptor = Reflect.getOwnPropertyDescriptor(real(), key);
      return descriptor && { ...descriptor, configurable: true };
    },
  });
  return standIn;
}
