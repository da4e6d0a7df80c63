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
