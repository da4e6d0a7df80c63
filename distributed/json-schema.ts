import type * as Package from "ajv";
import { requirePackage } from "../host/node.js";
import type { JsonSchema } from "../core/options/schema.js";

// The schemas are our own: skip what only checks or tunes them.
const SETTINGS: Package.Options = {
  meta: false,
  validateSchema: false,
  strict: false,
  strictNumbers: true,
  messages: false,
  code: { optimize: false },
};

/** Loading it takes longer than making a model, so it waits for the first message. */
let ajv: Package.Ajv | undefined;

/**
 * Whether a message fits `schema`. A run reads many of each kind, so each schema is compiled, once.
 * NaN and the infinities are not numbers.
 */
export function fits(schema: JsonSchema, value: unknown): boolean {
  if (!ajv) {
    const { Ajv } = requirePackage("ajv") as typeof Package;
    ajv = new Ajv(SETTINGS);
  }
  return ajv.validate(schema, value);
}
