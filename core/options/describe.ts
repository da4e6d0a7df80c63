import { inspect } from "../inspect.js";
import type { LinearSchedule } from "../schedules.js";
import type { JsonSchema } from "./schema.js";

/** The values that an option allows, in words, such as "a number from 0 to 1, or null". */
export function describeValues(option: JsonSchema): string {
  const kinds = kindsOf(option);
  if (option.orFunction) kinds.push("a function");
  if (option.default === null) kinds.push("null");
  return new Intl.ListFormat("en", { type: "disjunction" }).format(kinds);
}

function kindsOf(schema: JsonSchema): string[] {
  if (schema.title) return [schema.title];
  if (schema.anyOf) return schema.anyOf.flatMap(kindsOf);
  if (schema.enum) return schema.enum.map((value) => inspect(value));
  switch (schema.type) {
    case "boolean":
      return ["true", "false"];
    case "number":
      return [`a number${rangeOf(schema)}`];
    case "integer":
      return [`a whole number${rangeOf(schema)}`];
    case "string":
      return ["a string"];
    case "array":
      return [
        schema.items ? `a list (each ${describeValues(schema.items as JsonSchema)})` : "a list",
      ];
    default:
      return [schema.properties ? `{ ${Object.keys(schema.properties).join(", ")} }` : "an object"];
  }
}

function rangeOf({ minimum, exclusiveMinimum, maximum, exclusiveMaximum }: JsonSchema): string {
  if (minimum !== undefined && maximum !== undefined) return ` from ${minimum} to ${maximum}`;
  const bounds = Object.entries({
    "of at least": minimum,
    above: exclusiveMinimum,
    "up to": maximum,
    below: exclusiveMaximum,
  });
  return bounds
    .filter(([, bound]) => bound !== undefined)
    .map(([words, bound]) => ` ${words} ${bound}`)
    .join(" and");
}

/** An option's default, as it would be written in a config file. */
export function describeDefault(option: JsonSchema): string {
  const schedule = option.default as Partial<LinearSchedule> | null | undefined;
  if (schedule?.type === "linear") return `linear(${schedule.from}, ${schedule.to})`;
  return JSON.stringify(option.default ?? null).replace(/[,:]/g, "$& ");
}
