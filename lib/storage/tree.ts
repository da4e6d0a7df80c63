import { ARRAY_TYPES, sizeOf, type Shape, type TypedArray, dtypeOf } from "../../core/arrays.js";
import { inspect } from "../../core/inspect.js";
import { isRecord, type Serializable } from "../../core/serializable.js";
import { damaged, FormatError, LIMITS } from "../../core/file-format.js";
import type { Tensor } from "./safetensors.js";

const SPECIAL_VALUES = new Map<unknown, number | undefined>([
  ["NaN", NaN],
  ["Infinity", Infinity],
  ["-Infinity", -Infinity],
  ["-0", -0],
  ["undefined", undefined],
]);

/**
 * Splits a tree into plain JSON and tensors, which still share the tree's memory. What JSON cannot
 * hold becomes `{ $value }` or `{ $tensor }`, and a key that starts with `$` gets a second one.
 */
export function splitTree(tree: Serializable): { json: unknown; tensors: Tensor[] } {
  const tensors = new Map<string, Tensor>();

  const addTensor = (path: string[], data: TypedArray, shape: Shape): string => {
    let name = path.join("/").replace(/\p{Surrogate}/gu, "?");
    // Keys that hold a slash can collide, and safetensors keeps one name for itself.
    if (tensors.has(name) || name === "__metadata__") name += `#${tensors.size}`;
    while (tensors.has(name)) name += "#";
    tensors.set(name, { name, shape, data });
    return name;
  };

  const splitArray = (data: TypedArray, path: string[], shape: Shape = [data.length]): unknown => {
    const step = LIMITS.tensorFileBytes / data.BYTES_PER_ELEMENT;
    if (data.length <= step) return { $tensor: [addTensor(path, data, shape)] };
    const parts = Array.from({ length: Math.ceil(data.length / step) }, (_, i) => {
      const part = data.subarray(i * step, (i + 1) * step);
      return addTensor([...path, String(i)], part, [part.length]);
    });
    return { $tensor: parts };
  };

  const split = (value: unknown, path: string[]): unknown => {
    if (Object.is(value, -0)) return { $value: "-0" };
    if (value === null || ["string", "boolean"].includes(typeof value)) return value;
    if (typeof value === "number") return Number.isFinite(value) ? value : { $value: `${value}` };
    if (value === undefined) return { $value: "undefined" };
    if (dtypeOf(value)) return splitArray(value as TypedArray, path);
    if (path.length >= LIMITS.depth) {
      throw new FormatError(
        `${path.slice(0, 6).join(".")}… contains itself or is nested over ${LIMITS.depth} deep.`,
      );
    }
    if (Array.isArray(value)) return Array.from(value, (item, i) => split(item, [...path, `${i}`]));
    if (!isRecord(value)) {
      const kind = typeof value === "object" ? `a ${value.constructor.name}` : inspect(value);
      throw new FormatError(
        `${path.join(".")} is ${kind}, but a checkpoint holds only numbers, strings, booleans, ` +
          `null, arrays, typed arrays and plain objects.`,
      );
    }
    const entries = Object.entries(value).map(([key, item]) => [
      key.startsWith("$") ? `$${key}` : key,
      key === "data" && isShaped(value)
        ? splitArray(value.data, path, value.shape)
        : split(item, [...path, key]),
    ]);
    return Object.fromEntries(entries);
  };

  return { json: split(tree, []), tensors: [...tensors.values()] };
}

/** A parameter's `{ shape, data }` is stored as one tensor of that shape, for other tools to read. */
function isShaped(value: Record<string, unknown>): value is Pick<Tensor, "shape" | "data"> {
  const { shape, data } = value;
  return (
    dtypeOf(data) !== undefined &&
    Array.isArray(shape) &&
    shape.every((length: number) => Number.isInteger(length) && length > 0) &&
    sizeOf(shape as Shape) === (data as TypedArray).length
  );
}

/** The reverse of `splitTree`. It empties `tensors`, since each has one place in the tree. */
export function joinTree(json: unknown, tensors: Map<string, TypedArray>): Serializable {
  const take = (name: unknown): TypedArray => {
    const data = tensors.get(name as string);
    if (!data) throw damaged(`the tensor ${inspect(name)} is missing`);
    tensors.delete(name as string);
    return data;
  };

  const join = (value: unknown, depth: number): Serializable => {
    if (typeof value !== "object" || value === null) return value as Serializable;
    if (Object.hasOwn(value, "$value") || Object.hasOwn(value, "$tensor")) {
      const { $value, $tensor } = value as Record<string, unknown>;
      if (SPECIAL_VALUES.has($value)) return SPECIAL_VALUES.get($value);
      if (Array.isArray($tensor) && $tensor.length > 0) return concatenate($tensor.map(take));
      throw damaged(`the value ${inspect(value)}`);
    }
    if (depth >= LIMITS.depth) throw damaged(`it is nested over ${LIMITS.depth} deep`);
    if (Array.isArray(value)) return value.map((item) => join(item, depth + 1));
    // fromEntries defines its keys, so `__proto__` is a key like any other.
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [key.replace(/^\$/, ""), join(item, depth + 1)]),
    );
  };
  return join(json, 0);
}

function concatenate(parts: TypedArray[]): TypedArray {
  if (parts.length === 1) return parts[0];
  const dtype = dtypeOf(parts[0])!;
  if (parts.some((part) => dtypeOf(part) !== dtype))
    throw damaged("a tensor's parts differ in type");
  const whole = new ARRAY_TYPES[dtype](parts.reduce((length, part) => length + part.length, 0));
  let offset = 0;
  for (const part of parts) {
    whole.set(part, offset);
    offset += part.length;
  }
  return whole;
}
