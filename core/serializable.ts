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

export function mapValues<From, To>(
  record: Readonly<Record<string, From>>,
  map: (value: From, key: string) => To,
): Record<string, To> {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, map(value, key)]));
}

export function withoutUndefined<Values extends object>(values: Values): Values {
  const given = Object.entries(values).filter(([, value]) => value !== undefined);
  return Object.fromEntries(given) as Values;
}
