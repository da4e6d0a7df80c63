import type { Shape } from "../../../../core/arrays.js";
import type { PortableDtype, Size } from "../../../../compiler/portable/portable-graph.js";
import type { Name, OnnxBuilder } from "../onnx-builder.js";

/** A kernel's attributes and the shapes of its inputs, for some number of rows. */
export interface Sample<Attrs> {
  readonly attrs: Attrs;
  readonly shapes: Readonly<Record<string, Shape>>;
}

/** One call of a TF.js kernel. Whatever may grow with the batch must be read through `sizes`. */
export interface Call<Attrs = unknown> extends Sample<Attrs> {
  readonly inputs: Readonly<Record<string, Name>>;
  readonly dtypes: Readonly<Record<string, PortableDtype>>;
  /** The shape of each result. */
  readonly results: readonly (readonly Size[])[];
  /** The numbers that `read` gives, for any number of rows. */
  sizes(read: (sample: Sample<Attrs>) => readonly number[]): Size[];
}

/**
 * Expresses a kernel in ONNX operators. As in the engines, every tensor is float32, and booleans
 * are 0 and 1. Each translation names the attributes that it expects, which `never` leaves it free to do.
 */
export type Translation = (g: OnnxBuilder, call: Call<never>) => Name | Name[];

export type Translations = Record<string, Translation>;

/** As the end of a slice, it is past the first element. Negated, it is past the last. */
export const BEFORE_START = -(2 ** 53);
