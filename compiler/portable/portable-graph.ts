import { mapValues, type Shape } from "../../core/index.js";

/** A number that may grow with the batch: `perRow · rows + plus`. */
export type Size = number | { readonly perRow: number; readonly plus: number };

export type Attribute = Size | string | boolean | null | readonly Attribute[];

export type PortableDtype = "float32" | "int32" | "bool";

/** One call of a TF.js kernel, with TF.js's own names for it, its inputs and its attributes. */
export type PortableNode = {
  readonly kernel: string;
  /** Kernels such as Concat number their inputs from 0. */
  readonly inputs: Readonly<Record<string, number>>;
  readonly attrs: Readonly<Record<string, Attribute>>;
  readonly outputs: readonly number[];
};

/**
 * A function of tensors as plain data, from before lowering and for any number of rows. Tensors
 * are named by their place in `tensors`, and each node comes after those that it reads.
 */
export type PortableGraph = {
  readonly tensors: readonly { readonly shape: readonly Size[]; readonly dtype: PortableDtype }[];
  readonly inputs: Readonly<Record<string, number>>;
  readonly parameters: Readonly<Record<string, number>>;
  readonly constants: readonly { readonly tensor: number; readonly values: Float32Array }[];
  readonly nodes: readonly PortableNode[];
  readonly outputs: Readonly<Record<string, number>>;
};

/** An attribute or a shape with its sizes worked out for `rows` rows. */
export function forRows(value: readonly Size[], rows: number): Shape;
export function forRows(value: Attribute, rows: number): unknown;
export function forRows(value: Attribute, rows: number): unknown {
  if (typeof value !== "object" || value === null) return value;
  return "perRow" in value
    ? value.perRow * rows + value.plus
    : value.map((item) => forRows(item, rows));
}

export function attrsForRows({ attrs }: PortableNode, rows: number): Record<string, unknown> {
  return mapValues(attrs, (value) => forRows(value, rows));
}
