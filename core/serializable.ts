import type { TypedArray } from "./arrays.js";

/** What a checkpoint can hold: JSON, plus typed arrays, NaN and the infinities. */
export type Serializable =
  | undefined
  | null
  | boolean
  | number
  | string
  | TypedArray
  | readonly Serializable[]
  | { readonly [key: string]: Serializable };

/** Whether a value is an object of named parts: not null, a list, a Map or the like. */
export function isRecord(value: unknown): value is Readonly<Record<string, unknown>> {
  return Object.prototype.toString.call(value) === "[object Object]";
}
