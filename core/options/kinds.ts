import { boolean, custom, integer, number, rule, text } from "./schema.js";

// The kinds of value that many functions take. `withDefault` and `required` adapt them.

export const BOOLEAN = boolean();
export const COUNT = integer({ minimum: 1, accepts: Number.isSafeInteger });
export const WHOLE = integer({ minimum: 0, accepts: Number.isSafeInteger });
export const FINITE = number({ title: "a finite number" });
export const FRACTION = number({ minimum: 0, maximum: 1 });
/** Unlike `number`, this allows Infinity, which stands for no limit. */
export const POSITIVE = rule<number>("a number above 0", (x) => typeof x === "number" && x > 0);
export const PATH = text({ title: "a path" });
export const FILE_NAME = text({ title: "a name without slashes", pattern: "^[^/\\\\\\0]+$" });
export const NAMES = custom<readonly string[]>({
  title: "a list of names",
  type: "array",
  items: text(),
});
export const FUNCTION = rule("a function", (value) => typeof value === "function");
export const OBJECT = rule<object>("an object", (x) => typeof x === "object" && x !== null);
export const SIGNAL = rule<AbortSignal>("an AbortSignal", (value) => value instanceof AbortSignal);
/** For an option that is checked where it is used. */
export const ANYTHING = rule("one", (value) => value !== undefined);
