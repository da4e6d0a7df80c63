import { FormatError, inspect } from "../../core/index.js";

/** The name of a Python class or function. Nothing is ever looked up by it. */
export class PyName {
  constructor(readonly path: string) {}

  /** The name without its module. */
  get last(): string {
    return this.path.slice(this.path.lastIndexOf(".") + 1);
  }

  get [Symbol.toStringTag](): string {
    return "PyName";
  }
}

/** A call that a file asks for, written down and never made. */
export class PyObject {
  /** What Python would pass to `__setstate__`: usually a Map of the attributes. */
  state: unknown;
  /** What would be added to it as to a dict, or as to a list. */
  entries: Map<unknown, unknown> | undefined;
  items: unknown[] | undefined;

  constructor(
    readonly type: unknown,
    readonly args: readonly unknown[],
  ) {}

  get [Symbol.toStringTag](): string {
    return "PyObject";
  }
}

/** Whether `value` is a call of one of these names, in whatever module. */
export function isCallOf(value: unknown, ...names: string[]): value is PyObject {
  return (
    value instanceof PyObject && value.type instanceof PyName && names.includes(value.type.last)
  );
}

/** The entries of a dict or an OrderedDict, or the attributes of an object. */
export function entriesOf(value: unknown): ReadonlyMap<unknown, unknown> {
  if (value instanceof Map) return value;
  if (isCallOf(value, "OrderedDict", "defaultdict")) return value.entries ?? new Map();
  if (value instanceof PyObject && value.state instanceof Map) return value.state;
  throw unexpected(value, "a dict");
}

export function listOf(value: unknown): readonly unknown[] {
  if (Array.isArray(value)) return value;
  throw unexpected(value, "a list");
}

/** The name of a class, or of an object's class, to show to a user. */
export function nameOf(value: unknown): string {
  const named = value instanceof PyObject && !isCarriedClass(value) ? value.type : value;
  if (named instanceof PyName) return named.path.slice(0, 200);
  if (named instanceof PyObject) {
    const name = isCarriedClass(named) && named.args[1];
    return typeof name === "string" ? name.slice(0, 200) : "a Python object";
  }
  if (named instanceof Map) return "a dict";
  return Array.isArray(named) ? "a list" : inspect(named);
}

/** cloudpickle writes out a whole class that was defined in a script. */
function isCarriedClass({ type }: PyObject): boolean {
  return type instanceof PyName && type.last === "_make_skeleton_class";
}

export function unexpected(value: unknown, expected: string): FormatError {
  return new FormatError(`it has ${nameOf(value)} where ${expected} belongs.`);
}
