import type { TypedArray } from "./arrays.js";
import { Random, type RandomState } from "./random.js";
import type { Serializable } from "./serializable.js";

/**
 * A deep copy that suits small values, where `structuredClone` takes microseconds. Functions are
 * shared. Instances of classes are shared too, or else copied as plain objects.
 */
export function copyData<Value>(value: Value, instances: "share" | "copy" = "share"): Value {
  return copy(value, instances === "copy", undefined, undefined) as Value;
}

/** The key under which a saved state holds the words of a `Random`, which has no public fields. */
const RANDOM = "$random";

/** A copy of an env's state as plain data. */
export function packState(state: unknown): Serializable {
  const pack = (part: object): unknown => part instanceof Random && { [RANDOM]: part.getState() };
  return copy(state, true, pack, undefined) as Serializable;
}

/** A copy of what `packState` gave, with its generators back. */
export function unpackState(state: Serializable): Serializable {
  const unpack = (part: object): unknown => {
    if (!(RANDOM in part)) return undefined;
    const random = new Random(0);
    random.setState(part[RANDOM] as RandomState);
    return random;
  };
  return copy(state, false, unpack, undefined) as Serializable;
}

type Replace = ((part: object) => unknown) | undefined;

/** `copies` holds what has been copied already, so that cycles end. Flat values never make it. */
function copy(
  value: unknown,
  instances: boolean,
  replace: Replace,
  copies: Map<object, object> | undefined,
): unknown {
  if (typeof value !== "object" || value === null) return value;
  // Not value.slice(): a Buffer's gives a view.
  if (ArrayBuffer.isView(value) && !(value instanceof DataView)) {
    return Uint8Array.prototype.slice.call(value as TypedArray);
  }
  const known = copies?.get(value) ?? replace?.(value);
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
    if (!ArrayBuffer.isView(result[key])) copies ??= new Map([[value, result]]);
    result[key] = copy(result[key], instances, replace, copies);
  }
  return result;
}
