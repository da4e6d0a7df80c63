import { OptionError } from "./errors.js";
import { inspect } from "./inspect.js";

/** A test of one option's value, with the words that end "… but must be". */
export interface Rule {
  accepts(value: unknown): boolean;
  expected: string;
}

export function rule(expected: string, accepts: (value: unknown) => boolean): Rule {
  return { accepts, expected };
}

export function wholeNumber(least: number): Rule {
  return rule(
    `a whole number, ${least} or more`,
    (value) => Number.isSafeInteger(value) && (value as number) >= least,
  );
}

export const COUNT = wholeNumber(1);
export const WHOLE = wholeNumber(0);
export const SIGNAL = rule("an AbortSignal", (value) => value instanceof AbortSignal);
/** For an option that is checked where it is used. */
export const ANYTHING = rule("given", (value) => value !== undefined);
export const BOOLEAN = rule("true or false", (value) => typeof value === "boolean");
export const FUNCTION = rule("a function", (value) => typeof value === "function");
export const OBJECT = rule("an object", (value) => typeof value === "object" && value !== null);
export const FINITE = rule("a finite number", Number.isFinite);
export const POSITIVE = rule("a number above 0", (value) => typeof value === "number" && value > 0);
export const FRACTION = rule(
  "a number from 0 to 1",
  (value) => typeof value === "number" && value >= 0 && value <= 1,
);
export const NAMES = rule(
  "a list of names",
  (value) => Array.isArray(value) && value.every((name) => typeof name === "string" && name !== ""),
);
export const PATH = rule("a path", (value) => typeof value === "string" && value !== "");
export const FILE_NAME = rule(
  "a name without slashes",
  (value) => typeof value === "string" && /^[^/\\\0]+$/.test(value),
);

export function checkOption(owner: string, name: string, value: unknown, rule: Rule): void {
  if (!rule.accepts(value)) {
    throw new OptionError(`${owner}'s ${name} is ${inspect(value)} but must be ${rule.expected}.`);
  }
}

/** Refuses options that `owner` does not know, so that a typo cannot change it silently. */
export function checkOptionNames(
  owner: string,
  options: unknown,
  known: readonly string[],
  Refusal: new (message: string) => Error = OptionError,
): void {
  const isObject = typeof options === "object" && options !== null;
  if (!isObject || Object.keys(options).some((name) => !known.includes(name))) {
    throw new Refusal(
      `${owner} was given the options ${inspect(options)} but takes only { ${known.join(", ")} }.`,
    );
  }
}
