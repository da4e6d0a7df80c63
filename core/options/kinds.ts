import { boolean, integer, listOf, number, rule, text, type Option } from "./schema.js";

// The kinds of value that many functions take. `withDefault` and `required` adapt them.

export const BOOLEAN = boolean();
export const COUNT = integer({ minimum: 1, accepts: Number.isSafeInteger });
export const WHOLE = integer({ minimum: 0, accepts: Number.isSafeInteger });
export const FINITE = number({ title: "a finite number" });
export const FRACTION = number({ minimum: 0, maximum: 1 });
export const POSITIVE = orInfinity(number({ exclusiveMinimum: 0 }));
export const PATH = text({ title: "a path" });
export const FILE_NAME = text({ title: "a name without slashes", pattern: "^[^/\\\\\\0]+$" });
export const NAMES = listOf(text(), { title: "a list of names" });
export const FUNCTION = rule("a function", (value) => typeof value === "function");
export const OBJECT = rule<object>("an object", (x) => typeof x === "object" && x !== null);
export const SIGNAL = rule<AbortSignal>("an AbortSignal", (value) => value instanceof AbortSignal);
/** For an option that is checked where it is used. */
export const ANYTHING = rule("one", (value) => value !== undefined);

/** For a limit, where Infinity stands for none. JSON has no such number, so no model's option takes it. */
export function orInfinity(option: Option<number, unknown>): Option<number, number | undefined> {
  return { anyOf: [option, rule("Infinity", (value) => value === Infinity)] };
}
