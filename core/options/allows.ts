import { isRecord } from "../serializable.js";
import type { JsonSchema } from "./schema.js";

/**
 * Whether `value` fits `schema`. NaN and the infinities are not numbers. The schema is read, not
 * compiled: most options are checked once, and workers and the web runtime check them too.
 */
export function allows(schema: JsonSchema, value: unknown): boolean {
  if (value === null && schema.default === null) return true;
  if (typeof value === "function" && schema.orFunction) return true;
  return (
    fitsType(schema, value) &&
    (schema.enum?.includes(value as string) ?? true) &&
    (schema.anyOf === undefined || allowsAny(schema.anyOf, value)) &&
    (schema.accepts?.(value) ?? true)
  );
}

function allowsAny(schemas: readonly JsonSchema[], value: unknown): boolean {
  return schemas.some((schema) => allows(schema, value));
}

/** With no `type`, a value of any type must still keep to the keywords for that type. */
function fitsType(schema: JsonSchema, value: unknown): boolean {
  const { type } = schema;
  if (typeof value === "boolean") return (type ?? "boolean") === "boolean";
  if (typeof value === "number") {
    if (!Number.isFinite(value)) return type === undefined;
    const isOfType = type === "integer" ? Number.isInteger(value) : (type ?? "number") === "number";
    return isOfType && fitsNumber(schema, value);
  }
  if (typeof value === "string") return (type ?? "string") === "string" && fitsText(schema, value);
  if (Array.isArray(value)) return (type ?? "array") === "array" && fitsList(schema, value);
  if (isRecord(value)) return (type ?? "object") === "object" && fitsRecord(schema, value);
  return type === undefined;
}

function fitsNumber(schema: JsonSchema, value: number): boolean {
  return (
    value >= (schema.minimum ?? -Infinity) &&
    value > (schema.exclusiveMinimum ?? -Infinity) &&
    value <= (schema.maximum ?? Infinity) &&
    value < (schema.exclusiveMaximum ?? Infinity)
  );
}

function fitsText({ minLength = 0, pattern }: JsonSchema, value: string): boolean {
  return value.length >= minLength && (!pattern || new RegExp(pattern, "u").test(value));
}

function fitsList(
  { items, minItems = 0, maxItems = Infinity }: JsonSchema,
  list: unknown[],
): boolean {
  if (list.length < minItems || list.length > maxItems) return false;
  const at = (i: number) => ((Array.isArray(items) ? items[i] : items) ?? {}) as JsonSchema;
  // Unlike `every`, this sees the holes in a list.
  return !items || list.findIndex((item, i) => !allows(at(i), item)) < 0;
}

function fitsRecord(schema: JsonSchema, record: Readonly<Record<string, unknown>>): boolean {
  const { properties, required, additionalProperties: others = true } = schema;
  if (required?.some((name) => record[name] === undefined)) return false;
  if (!properties && others === true) return true;
  return Object.entries(record).every(([name, value]) => {
    if (properties && Object.hasOwn(properties, name)) {
      return value === undefined || allows(properties[name], value);
    }
    return typeof others === "boolean" ? others : allows(others, value);
  });
}
