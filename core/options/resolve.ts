import { isRecord, mapValues } from "../serializable.js";
import { checkOptions } from "./check.js";
import { isGroup, type Options, type OptionSchema, type Resolved } from "./schema.js";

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
  checkOptions(schema.title, given as Values, schema.properties);
  return fill(schema.properties, given as Values, current);
}

function fill(options: Options, given: Values | undefined, current?: Values): Values {
  const filled = mapValues(options, (option, name): unknown => {
    const value = given?.[name];
    if (isGroup(option)) return fill(option.properties, value as Values, current?.[name] as Values);
    if (value === undefined) return current ? current[name] : frozenCopy(option.default);
    // What only a `rule` describes may be an instance, which a copy would break.
    return option.type || option.anyOf ? frozenCopy(value) : value;
  });
  return Object.freeze(filled);
}

function frozenCopy(value: unknown): unknown {
  if (Array.isArray(value)) return Object.freeze(value.map(frozenCopy));
  return isRecord(value) ? Object.freeze(mapValues(value, frozenCopy)) : value;
}
