import { FormatError, isRecord, withoutUndefined } from "../../../core/index.js";
import { PyName, nameOf, unexpected } from "../../../host/python/values.js";

/** Python's keyword arguments, or our options. */
export type Arguments = Readonly<Record<string, unknown>>;

export function argumentsIn(value: unknown): Arguments {
  if (value === null || value === undefined) return {};
  if (isRecord(value)) return value;
  throw unexpected(value, "a dict");
}

export function inCamelCase(given: Arguments): Arguments {
  const camel = (name: string): string =>
    name.replace(/(?<=[a-z\d])_([a-z])/g, (_, letter: string) => letter.toUpperCase());
  const entries = Object.entries(given).map(([name, value]) => [camel(name), value] as const);
  return withoutUndefined(Object.fromEntries(entries));
}

/** A class is known by its name within these, or by its bare name, as a config file writes it. */
const LIBRARIES = /^((torch|th|nn|stable_baselines3|gymnasium|gym|rl_zoo3)\.|\w+$)/;

/** What stands here for the Python class that the argument `name` gives. */
export function counterpart<Ours>(
  name: string,
  given: unknown,
  known: Readonly<Record<string, Ours>>,
  advice = "",
): Ours {
  const type = typeof given === "string" ? new PyName(given) : given;
  if (type instanceof PyName && LIBRARIES.test(type.path) && Object.hasOwn(known, type.last)) {
    return known[type.last];
  }
  throw new FormatError(
    `its ${name} is the Python class ${nameOf(type)}, which steady-rl cannot represent. ` +
      `It has these: ${Object.keys(known).join(", ")}.${advice}`,
  );
}
