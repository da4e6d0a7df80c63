import { Ajv } from "ajv";
import type { JsonSchema } from "../core/options/schema.js";

// The schemas are our own: skip what only checks or tunes them.
const ajv = new Ajv({
  meta: false,
  validateSchema: false,
  strict: false,
  strictNumbers: true,
  messages: false,
  code: { optimize: false },
});

/**
 * Whether a message fits `schema`. A run reads many of each kind, so each schema is compiled, once.
 * NaN and the infinities are not numbers.
 */
export function fits(schema: JsonSchema, value: unknown): boolean {
  return ajv.validate(schema, value);
}
