import { OptionError } from "../errors.js";
import { inspect } from "../inspect.js";
import { isRecord } from "../serializable.js";
import { describeValues } from "./describe.js";
import { fits } from "./json-schema.js";
import { isGroup, type Group, type Option, type OptionSchema, type Resolved } from "./schema.js";
import { unknownOption } from "./unknown-option.js";

type Values = Readonly<Record<string, unknown>>;

/**
 * Checks `given` and returns a deeply frozen copy with every option filled in. An option that is
 * left out or `undefined` takes its value in `current`, which must be resolved, or else its default.
 */
export function resolveOptions<Schema extends OptionSchema>(
  schema: Schema,
  given: unknown = {},
  current?: Resolved<Schema>,
): Resolved<Schema> {
  const resolveGroup = (group: Group, path: string[], values: unknown, base?: Values): Values => {
    const names = Object.keys(group.properties);
    if (!isRecord(values)) {
      throw new OptionError(
        `${schema.title} was given ${inspect(values)} as its ${path.join(".") || "options"} ` +
          `but needs an object with any of ${names.join(", ")}.`,
      );
    }
    const unknown = Object.keys(values).find((name) => !names.includes(name));
    if (unknown !== undefined) throw unknownOption(schema, [...path, unknown], names);

    const entries = Object.entries(group.properties).map(([name, option]): [string, unknown] => {
      const value = values[name];
      if (isGroup(option)) {
        return [name, resolveGroup(option, [...path, name], value ?? {}, base?.[name] as Values)];
      }
      if (value === undefined) return [name, base ? base[name] : frozenCopy(option.default)];
      if (!allows(option, value)) {
        throw new OptionError(
          `${schema.title} was given ${inspect(value)} as ${[...path, name].join(".")} ` +
            `but needs ${describeValues(option)}.`,
        );
      }
      return [name, frozenCopy(value)];
    });
    return Object.freeze(Object.fromEntries(entries));
  };
  return resolveGroup(schema, [], given, current);
}

function allows(option: Option, value: unknown): boolean {
  if (typeof value === "function") return option.orFunction === true;
  return value === option.default || fits(option, value);
}

function frozenCopy(value: unknown): unknown {
  if (Array.isArray(value)) return Object.freeze(value.map(frozenCopy));
  if (!isRecord(value)) return value;
  const entries = Object.entries(value).map(([key, item]) => [key, frozenCopy(item)] as const);
  return Object.freeze(Object.fromEntries(entries));
}
