import { OptionError } from "../errors.js";
import { inspect } from "../inspect.js";
import { isRecord } from "../serializable.js";
import { checkOption, checkOptions } from "./check.js";
import { ANYTHING, BOOLEAN, FINITE, FUNCTION, NAMES, OBJECT, WHOLE } from "./kinds.js";
import { choice, isGroup, type JsonSchema, type Option } from "./schema.js";

const TEXT: Option = { type: "string" };
const LIST: Option = { title: "a list of one or more", type: "array", minItems: 1 };

/** Any other keyword would be ignored, and so would let wrong values through. */
const KEYWORDS: Record<keyof JsonSchema, Option> = {
  type: choice(["number", "integer", "boolean", "string", "array", "object"]),
  title: TEXT,
  description: TEXT,
  default: ANYTHING,
  savedDefault: ANYTHING,
  minimum: FINITE,
  exclusiveMinimum: FINITE,
  maximum: FINITE,
  exclusiveMaximum: FINITE,
  minLength: WHOLE,
  pattern: TEXT,
  enum: { ...LIST, items: { anyOf: [TEXT, FINITE] }, title: "a list of strings or numbers" },
  anyOf: LIST,
  items: OBJECT,
  minItems: WHOLE,
  maxItems: WHOLE,
  properties: OBJECT,
  required: NAMES,
  additionalProperties: { anyOf: [BOOLEAN, OBJECT] },
  orFunction: BOOLEAN,
  accepts: FUNCTION,
  isRequired: BOOLEAN,
  isFixed: BOOLEAN,
  isUnsaved: BOOLEAN,
  needs: { type: "array" },
};

const EXAMPLE = "number({ default: 0.5, minimum: 0 })";

/** Refuses a mistake in the `options` that the algorithm `owner` is defined with, and names it. */
export function checkOptionDefinitions(owner: string, options: unknown, prefix = ""): void {
  if (!isRecord(options)) {
    throw new OptionError(
      `${owner} was given ${inspect(options)} as its options but needs an object, ` +
        `such as { weight: ${EXAMPLE} }.`,
    );
  }
  for (const [name, given] of Object.entries(options)) {
    const title = `${owner}'s option "${prefix}${name}"`;
    const option = given as JsonSchema;
    if (!isRecord(given) || !(option.type ?? option.enum ?? option.anyOf ?? option.accepts)) {
      throw new OptionError(
        `${title} is ${inspect(given)}, which is not an option. Make it with number, integer, ` +
          `boolean, text, choice, schedule, custom or group, as in ${EXAMPLE}.`,
      );
    }
    if (isGroup(option)) {
      checkOptionDefinitions(owner, option.properties, `${prefix}${name}.`);
      continue;
    }
    checkKeywords(title, option);
    if (option.default === undefined || typeof option.default === "function") {
      throw new OptionError(
        `${title} needs a default that a checkpoint can hold, as in ${EXAMPLE}. ` +
          `For one that is off unless it is given, write default: null.`,
      );
    }
    checkOption(title, "its default", option.default, option);
  }
}

function checkKeywords(title: string, schema: JsonSchema): void {
  checkOptions(title, schema, KEYWORDS);
  const { anyOf = [], items = [], properties = {}, additionalProperties = true } = schema;
  for (const part of [anyOf, items, Object.values(properties), additionalProperties].flat()) {
    if (typeof part !== "boolean") checkKeywords(title, part);
  }
}
