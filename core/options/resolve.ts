import { isRecord } from "../serializable.js";
import { checkOptions } from "./check.js";
import { isGroup, type Group, type Options, type OptionSchema, type Resolved } from "./schema.js";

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

/** The same for a function's or a class's own options, which need no schema with a title. */
export function readOptions<P extends Options>(
  owner: string,
  given: { readonly [Name in keyof NoInfer<P>]?: unknown },
  options: P,
): Resolved<Group<P>> {
  checkOptions(owner, given, options);
  return fill(options, given) as Resolved<Group<P>>;
}

function fill(options: Options, given: Values | undefined, current?: Values): Values {
  const entries = Object.entries(options).map(([name, option]): [string, unknown] => {
    const value = given?.[name];
    if (isGroup(option))
      return [name, fill(option.properties, value as Values, current?.[name] as Values)];
    if (value === undefined) return [name, current ? current[name] : frozenCopy(option.default)];
    // What only a `rule` describes may be an instance, which a copy would break.
    return [name, option.type || option.anyOf ? frozenCopy(value) : value];
  });
  return Object.freeze(Object.fromEntries(entries));
}

function frozenCopy(value: unknown): unknown {
  if (Array.isArray(value)) return Object.freeze(value.map(frozenCopy));
  if (!isRecord(value)) return value;
  const entries = Object.entries(value).map(([key, item]) => [key, frozenCopy(item)] as const);
  return Object.freeze(Object.fromEntries(entries));
}
