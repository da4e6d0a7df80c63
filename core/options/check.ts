import { OptionError } from "../errors.js";
import { inspect } from "../inspect.js";
import { isRecord } from "../serializable.js";
import { allows } from "./allows.js";
import { describeValues } from "./describe.js";
import { isGroup, type Option, type Options } from "./schema.js";
import { unknownOption } from "./unknown-option.js";

// Some of these run on every step, so they allocate nothing until they refuse.

/** Refuses a value that `option` does not allow. `owner` is what was given it, such as "makeVecEnv". */
export function checkOption(owner: string, name: string, value: unknown, option: Option): void {
  if (allows(option, value)) return;
  const given = value === undefined ? "no" : `${inspect(value)} as`;
  throw new OptionError(`${owner} was given ${given} ${name} but needs ${describeValues(option)}.`);
}

/** Refuses unknown options, missing required ones and values that are not allowed. */
export function checkOptions<Given extends object>(
  owner: string,
  given: Given,
  options: Readonly<Record<keyof Given, Option>>,
): void {
  checkGroup(owner, given, options, "", options);
}

function checkGroup(
  owner: string,
  given: unknown,
  options: Options,
  prefix: string,
  all: Options,
): void {
  if (!isRecord(given))
    throw new OptionError(notOptions(owner, given, Object.keys(options), prefix));
  for (const name in given) {
    if (Object.hasOwn(options, name)) continue;
    throw new OptionError(unknownOption(owner, name, Object.keys(options), prefix, all));
  }
  for (const name in options) {
    const option = options[name];
    const value = given[name];
    if (value === undefined && !option.isRequired) continue;
    if (isGroup(option))
      checkGroup(owner, value ?? {}, option.properties, `${prefix}${name}.`, all);
    else checkOption(owner, prefix + name, value, option);
  }
}

/** Refuses unknown options only, for an owner that checks each value as it uses it. */
export function checkKnownOptions(
  owner: string,
  given: unknown,
  known: readonly string[],
  Refusal: new (message: string) => Error = OptionError,
): void {
  // The first test is the usual case, and far quicker.
  if (given?.constructor !== Object && !isRecord(given))
    throw new Refusal(notOptions(owner, given, known, ""));
  for (const name in given) {
    if (!known.includes(name)) throw new Refusal(unknownOption(owner, name, known));
  }
}

function notOptions(
  owner: string,
  given: unknown,
  known: readonly string[],
  prefix: string,
): string {
  const place = prefix && ` as its ${prefix.slice(0, -1)}`;
  const wanted =
    known.length > 0 ? `needs an object of options: ${known.join(", ")}` : "takes no options";
  return `${owner} was given ${inspect(given)}${place} but ${wanted}.`;
}
