import { closest } from "fastest-levenshtein";
import { OptionError } from "../core/errors.js";
import { inspect } from "../core/inspect.js";

/** The known name nearest to a mistyped one; snake_case finds its camelCase. */
export function nearestName(name: string, known: readonly string[]): string {
  const plain = (text: string): string => text.toLowerCase().replace(/[_-]/g, "");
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
    throw new OptionError(
      `${owner} has no option "${name}". Did you mean "${nearestName(name, known)}"? ` +
        `Its options are ${known.join(", ")}.`,
    );
  }
}
