import type { TypedArray } from "../../core/arrays.js";

/**
 * A deep copy that suits small values, where `structuredClone` takes microseconds. Functions are
 * shared. Instances of classes are shared too, or else copied as plain objects.
 */
export function copyData<Value>(value: Value, instances: "share" | "copy" = "share"): Value {
  return copy(value, instances === "copy", undefined) as Value;
}

/** `copies` holds what has been copied already, so that cycles end. Flat values never make it. */
function copy(value: unknown, instances: boolean, copies?: Map<object, object>): unknown {
  if (typeof value !== "object" || value === null) return value;
  // Not value.slice(): a Buffer's gives a view.
  if (ArrayBuffer.isView(value) && !(value instanceof DataView)) {
    return Uint8Array.prototype.slice.call(value as TypedArray);
  }
  const known = copies?.get(value);
  if (known) return known;

  const isArray = Array.isArray(value);
  const prototype: unknown = Object.getPrototypeOf(value);
  if (!isArray && prototype !== Object.prototype && prototype !== null) {
    if (!instances) return value;
    const isBuiltIn = [Map, Set, Date, Error, ArrayBuffer].some((type) => value instanceof type);
    if (isBuiltIn) return structuredClone(value);
  }

  const result = (isArray ? value.slice() : { ...value }) as Record<string | number, unknown>;
  copies?.set(value, result);
  const keys = isArray ? undefined : Object.keys(result);
  for (let i = 0, count = (keys ?? (value as unknown[])).length; i < count; i++) {
    const key = keys ? keys[i] : i;
    if (typeof result[key] !== "object") continue;
    copies ??= new Map([[value, result]]);
    result[key] = copy(result[key], instances, copies);
  }
  return result;
}
