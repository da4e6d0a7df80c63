import { OptionError } from "../core/errors.js";
import { inspect } from "../core/inspect.js";
import { checkKnownOptions } from "../vec-env/known-options.js";

/** What one option accepts. */
export interface Rule {
  readonly expected: string;
  readonly accepts: (value: unknown) => boolean;
  readonly required?: boolean;
}

const wholeFrom = (least: number): Rule => ({
  expected: `a whole number, ${least} or more`,
  accepts: (value) => Number.isSafeInteger(value) && (value as number) >= least,
});

export const COUNT = wholeFrom(1);
export const WHOLE = wholeFrom(0);
export const NUMBER: Rule = {
  expected: "a number",
  accepts: (value) => typeof value === "number" && !Number.isNaN(value),
};
export const POSITIVE: Rule = {
  expected: "a number above 0",
  accepts: (value) => typeof value === "number" && value > 0,
};
export const FLAG: Rule = {
  expected: "true or false",
  accepts: (value) => typeof value === "boolean",
};
export const PATH: Rule = {
  expected: "a path",
  accepts: (value) => typeof value === "string" && value !== "",
};
export const FILE_NAME: Rule = {
  expected: "a name without slashes",
  accepts: (value) => typeof value === "string" && /^[^/\\\0]+$/.test(value),
};
export const FUNCTION: Rule = {
  expected: "a function",
  accepts: (value) => typeof value === "function",
};
export const SIGNAL: Rule = {
  expected: "an AbortSignal",
  accepts: (value) => typeof (value as Partial<AbortSignal> | null)?.aborted === "boolean",
};
/** For an option that is checked where it is used. */
export const ANYTHING: Rule = { expected: "given", accepts: (value) => value !== undefined };

export function required(rule: Rule): Rule {
  return { ...rule, required: true };
}

/** Refuses unknown options, missing required ones and values that break their rule. */
export function checkOptions<Options extends object>(
  owner: string,
  options: Options,
  rules: Record<keyof Options, Rule>,
): void {
  checkKnownOptions(owner, options, Object.keys(rules));
  for (const name in rules) {
    const { expected, accepts, required } = rules[name];
    const value = options[name];
    if ((value === undefined && !required) || accepts(value)) continue;
    throw new OptionError(`${owner}'s ${name} is ${inspect(value)} but must be ${expected}.`);
  }
}
