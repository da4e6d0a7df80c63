import { UsageError } from "../core/errors.js";

/** What the web build exports in place of a function, a class or a value that it lacks. */
export function unavailable(message: string): unknown {
  const refuse = (): never => {
    throw new UsageError(message);
  };
  // A class may extend it, and `instanceof` may ask about it.
  const get = (target: object, key: string | symbol): unknown =>
    key === "prototype" || key === Symbol.hasInstance ? Reflect.get(target, key) : refuse();
  return new Proxy(class {}, { apply: refuse, construct: refuse, get });
}
