import { fits } from "./json-schema.js";
import type { JsonSchema } from "../core/options/schema.js";

export const ID: JsonSchema = { type: "string", pattern: "^[0-9a-f-]{36}$" };
export const COUNT: JsonSchema = { type: "integer", minimum: 0, maximum: Number.MAX_SAFE_INTEGER };

/** What a text from Redis says, or undefined unless it is JSON that fits `schema`. */
export function readMessage<Message>(schema: JsonSchema, text: string): Message | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return fits(schema, value) ? (value as Message) : undefined;
  } catch {
    return undefined;
  }
}
