import { checkOption, rule, wholeNumber } from "../core/check-option.js";
import type { Rule } from "../core/check-option.js";
import { checkKnownOptions } from "../vec-env/known-options.js";

export { BOOLEAN, FILE_NAME, FINITE, PATH, POSITIVE } from "../core/check-option.js";

export const COUNT = wholeNumber(1);
export const WHOLE = wholeNumber(0);
export const SIGNAL = rule("an AbortSignal", (value) => value instanceof AbortSignal);
/** For an option that is checked where it is used. */
export const ANYTHING = rule("given", (value) => value !== undefined);

type OptionRule = Rule & { required?: boolean };

export function required(optional: Rule): OptionRule {
  return { ...optional, required: true };
}

/** Refuses unknown options, missing required ones and values that break their rule. */
export function checkOptions<Options extends object>(
  owner: string,
  options: Options,
  rules: Record<keyof Options, OptionRule>,
): void {
  checkKnownOptions(owner, options, Object.keys(rules));
  for (const name in rules) {
    const value = options[name];
    if (value !== undefined || rules[name].required) checkOption(owner, name, value, rules[name]);
  }
}
