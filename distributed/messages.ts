import { fits } from "../lib/storage/json-schema.js";
import type { JsonSchema } from "../core/options/schema.js";

export const ID: JsonSchema = { type: "string", pattern: "^[0-9a-f-]{36}$" };
export const COUNT: JsonSchema = { type: "integer", minimum: 0, maximum: Number.MAX_SAFE_INTEGER };

/** An object that has all of these properties and no others. */
export function exactly(properties: Record<string, JsonSchema>): JsonSchema {
  const required = Object.keys(properties);
  return { type: "object", properties, required, additionalProperties: false };
}

/** What a text from Redis says, or undefined unless it is JSON that fits `schema`. */
export function readMessage<Message>(schema: JsonSchema, text: string): Message | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return fits(schema, value) ? (value as Message) : undefined;
  } catch {
    return undefined;
  }
}
