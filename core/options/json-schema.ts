import { Ajv } from "ajv";
import type { JsonSchema } from "./schema.js";

// Compiling is part of every start-up, and the schemas are our own: skip what only checks or tunes them.
const ajv = new Ajv({
  meta: false,
  validateSchema: false,
  strict: false,
  strictNumbers: true,
  messages: false,
  code: { optimize: false },
});

/** Whether `value` fits `schema`. NaN and the infinities are not numbers. Each schema compiles once. */
export function fits(schema: JsonSchema, value: unknown): boolean {
  return ajv.validate(schema, value);
}
