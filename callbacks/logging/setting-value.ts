import { createHash } from "../../host/node.js";

/** A setting as a run's record has it. Values that differ in anything give different ones. */
export type SettingValue = number | boolean | string | null;

/** Starts a value that is, or holds, the user's code: equal text does not prove that it does the same. */
export const CODE = "code ";

const MAX_TEXT = 60;

/** Short values stand as they are, and long ones as their start and a checksum. */
export function settingValue(value: unknown): SettingValue {
  if (typeof value === "number") return Number.isFinite(value) ? value : `${value}`;
  if (typeof value === "string" || typeof value === "boolean") return value;
  if (value === null || value === undefined) return null;
  const summary = new Summary();
  summary.add(value);
  const checksum = summary.hash.digest("hex").slice(0, 10);
  if (summary.hasCode) return CODE + checksum;
  return summary.isWhole ? summary.text : `${summary.text}… ${checksum}`;
}

class Summary {
  readonly hash = createHash("sha1");
  text = "";
  isWhole = true;
  hasCode = false;
  readonly #outer = new Set<unknown>();

  add(value: unknown): void {
    if (typeof value === "function") {
      this.hasCode = true;
      return this.#put(Function.prototype.toString.call(value));
    }
    if (typeof value === "string" || value instanceof URL || value instanceof Date) {
      return this.#put(JSON.stringify(value));
    }
    if (typeof value !== "object" || value === null) return this.#put(String(value));
    if (ArrayBuffer.isView(value)) {
      this.#put(value.constructor.name);
      this.hash.update(new Uint8Array(value.buffer, value.byteOffset, value.byteLength));
      this.isWhole = false;
    } else if (!this.#outer.has(value)) {
      this.#outer.add(value);
      this.#addParts(value);
      this.#outer.delete(value);
    }
  }

  #addParts(value: object): void {
    if (Array.isArray(value) || value instanceof Map || value instanceof Set) {
      this.#put("[");
      [...(value as Iterable<unknown>)].forEach((item, i) => {
        if (i > 0) this.#put(", ");
        this.add(item);
      });
      return this.#put("]");
    }
    // An instance of a class may have private fields.
    const prototype = Object.getPrototypeOf(value) as object | null;
    this.hasCode ||= prototype !== null && Object.getPrototypeOf(prototype) !== null;
    const entries = Object.entries(value).filter(([, item]) => item !== undefined);
    entries.sort(([a], [b]) => (a < b ? -1 : 1));
    this.#put("{");
    entries.forEach(([key, item], i) => {
      this.#put(`${i > 0 ? ", " : ""}${key}: `);
      this.add(item);
    });
    this.#put("}");
  }

  #put(text: string): void {
    this.hash.update(text);
    if (!this.isWhole) return;
    this.isWhole = this.text.length + text.length <= MAX_TEXT;
    this.text = (this.text + text).slice(0, MAX_TEXT);
  }
}
