import { closest } from "fastest-levenshtein";
import { checkOption, type Rule } from "../core/check-option.js";
import { OptionError } from "../core/errors.js";
import { inspect } from "../core/inspect.js";

/** Stable-Baselines3's names that differ from ours by more than their case, written by `plain`. */
const RENAMED = new Map([
  ["envkwargs", "envOptions"],
  ["vecenvcls", "vecEnv"],
  ["wrapperclass", "wrappers"],
  ["wrapperkwargs", "wrappers"],
]);

/** Its options that have no use here. The nearest name would mislead. */
const NEEDLESS = new Map([
  ["resetnumtimesteps", "Counters always go on across calls; to start afresh, make a new model."],
  ["savevecnormalize", "A model's file always holds its normaliser."],
  ["returnepisoderewards", "The result always has episodeRewards and episodeLengths."],
]);

/** A name without its case and separators. */
export function plain(name: string): string {
  return name.toLowerCase().replace(/[_-]/g, "");
}

/** The known name nearest to a mistyped one; snake_case finds its camelCase. */
export function nearestName(name: string, known: readonly string[]): string {
  const plainKnown = known.map(plain);
  return known[plainKnown.indexOf(closest(plain(name), plainKnown))];
}

/** Refuses options that `owner` does not know, so that a typo is never silently ignored. */
export function checkKnownOptions(owner: string, options: unknown, known: readonly string[]): void {
  if (typeof options !== "object" || options === null || Array.isArray(options)) {
    throw new OptionError(
      `${owner} was given ${inspect(options)} but needs an object of options: ${known.join(", ")}.`,
    );
  }
  for (const name in options) {
    if (known.includes(name)) continue;
    if (known.length === 0)
      throw new OptionError(`${owner} was given "${name}" but takes no options.`);
    const meant = known.find((own) => own === RENAMED.get(plain(name))) ?? nearestName(name, known);
    const advice = NEEDLESS.get(plain(name)) ?? `Did you mean "${meant}"?`;
    throw new OptionError(
      `${owner} has no option "${name}". ${advice} Its options are ${known.join(", ")}.`,
    );
  }
}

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
