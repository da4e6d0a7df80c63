import { CheckpointError, inspect, isRecord, messageOf } from "../../core/index.js";
import type { TypedArray } from "../../core/index.js";

/** A part of a checkpoint. Every value is checked as it is read, since the file may be anything. */
export class SavedState {
  readonly #values: Readonly<Record<string, unknown>>;
  readonly #path: string;

  constructor(values: unknown, path = "model") {
    if (!isRecord(values)) throw unexpected(path, values, "an object");
    this.#values = values;
    this.#path = path;
  }

  get keys(): string[] {
    return Object.keys(this.#values);
  }

  has(key: string): boolean {
    return this.raw(key) !== undefined;
  }

  /** A value that the caller checks itself. */
  raw(key: string): unknown {
    return Object.hasOwn(this.#values, key) ? this.#values[key] : undefined;
  }

  read<Value>(key: string, expected: string, accepts: (value: Value) => boolean): Value {
    const value = this.raw(key) as Value;
    if (!accepts(value)) throw unexpected(`${this.#path}.${key}`, value, expected);
    return value;
  }

  part(key: string): SavedState {
    return new SavedState(this.raw(key), `${this.#path}.${key}`);
  }

  text(key: string): string {
    return this.read(key, "text", (value) => typeof value === "string");
  }

  flag(key: string): boolean {
    return this.read(key, "true or false", (value) => typeof value === "boolean");
  }

  count(key: string, most = Number.MAX_SAFE_INTEGER): number {
    return this.read<number>(
      key,
      `a whole number from 0 to ${most}`,
      (value) => Number.isInteger(value) && value >= 0 && value <= most,
    );
  }

  /** Copies an array of `length` elements, and of the same type, to the start of `target`. */
  copyInto(key: string, target: TypedArray, length = target.length): void {
    const expected = `a ${target.constructor.name} of length ${length}`;
    const fits = (value: TypedArray): boolean =>
      value instanceof target.constructor && value.length === length;
    target.set(this.read(key, expected, fits));
  }

  /** Hands a value to an object that checks it itself. */
  restore(key: string, target: { setState(state: never): void }): void {
    try {
      target.setState(this.raw(key) as never);
    } catch (cause) {
      throw damaged(`${this.#path}.${key} cannot be restored. ${messageOf(cause)}`, cause);
    }
  }
}

function unexpected(path: string, value: unknown, expected: string): CheckpointError {
  return damaged(`${path} is ${inspect(value)} but must be ${expected}.`);
}

export function damaged(what: string, cause?: unknown): CheckpointError {
  const advice = "Use another copy or an earlier checkpoint.";
  return new CheckpointError(`The checkpoint is damaged: ${what} ${advice}`, { cause });
}
