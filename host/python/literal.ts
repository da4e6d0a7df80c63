import { FormatError, inspect } from "../../core/index.js";
import { PyName } from "./values.js";

const MAX_DEPTH = 32;

const NUMBER = /[-+]?(?:\d[\d_]*(?:\.[\d_]*)?|\.\d[\d_]*)(?:e[-+]?\d+)?/iy;
const TEXT = /'[^'\\]*'|"[^"\\]*"/y;
const NAME = /[a-z_][\w.]*/iy;
const SPACE = /\s*/y;

const CONSTANTS = new Map<string, unknown>([
  ["True", true],
  ["False", false],
  ["None", null],
]);

/**
 * Reads a Python literal without evaluating it: numbers, strings with no escapes, constants, lists
 * and tuples (as arrays), `{…}` and `dict(…)` (as objects), and dotted names (as `PyName`s).
 */
export function readLiteral(text: string): unknown {
  const reader = new LiteralReader(text);
  const value = reader.value(0);
  reader.end();
  return value;
}

class LiteralReader {
  readonly #text: string;
  #at = 0;

  constructor(text: string) {
    this.#text = text;
  }

  value(depth: number): unknown {
    if (depth > MAX_DEPTH) throw new FormatError(`it nests over ${MAX_DEPTH} levels deep.`);
    const inner = (): unknown => this.value(depth + 1);
    if (this.#skip("[")) return this.#items("]", inner);
    if (this.#skip("{")) return this.#record("}", ":", () => this.#string(), inner);
    if (this.#skip("(")) {
      if (this.#skip(")")) return [];
      const first = inner();
      // It is the comma that makes a tuple.
      if (this.#skip(")")) return first;
      this.#expect(",");
      return [first, ...this.#items(")", inner)];
    }
    const number = this.#match(NUMBER);
    if (number) return Number(number.replaceAll("_", ""));
    const name = this.#match(NAME);
    if (!name) return this.#string() ?? this.#fail("a value");
    if (!this.#skip("(")) return CONSTANTS.has(name) ? CONSTANTS.get(name) : new PyName(name);
    if (name === "dict") return this.#record(")", "=", () => this.#match(NAME), inner);
    throw new FormatError(`it calls ${name}(…), and Python code is never run.`);
  }

  end(): void {
    this.#match(SPACE);
    if (this.#at < this.#text.length) this.#fail("the end");
  }

  #items<Item>(close: string, read: () => Item): Item[] {
    const items: Item[] = [];
    while (!this.#skip(close)) {
      items.push(read());
      if (this.#skip(close)) break;
      if (!this.#skip(",")) this.#fail(`"," or "${close}"`);
    }
    return items;
  }

  #record(
    close: string,
    sign: string,
    key: () => string | undefined,
    value: () => unknown,
  ): object {
    const entries = new Map<string, unknown>();
    this.#items(close, () => {
      const name = key() ?? this.#fail("a key");
      if (entries.has(name)) throw new FormatError(`it gives ${inspect(name)} twice.`);
      this.#expect(sign);
      entries.set(name, value());
    });
    return Object.fromEntries(entries);
  }

  #string(): string | undefined {
    return this.#match(TEXT)?.slice(1, -1);
  }

  #match(pattern: RegExp): string | undefined {
    if (pattern !== SPACE) this.#match(SPACE);
    pattern.lastIndex = this.#at;
    const found = pattern.exec(this.#text)?.[0];
    this.#at += found?.length ?? 0;
    return found;
  }

  #skip(sign: string): boolean {
    this.#match(SPACE);
    const isNext = this.#text[this.#at] === sign;
    if (isNext) this.#at++;
    return isNext;
  }

  #expect(sign: string): void {
    if (!this.#skip(sign)) this.#fail(`"${sign}"`);
  }

  #fail(expected: string): never {
    const rest = this.#text.slice(this.#at, this.#at + 24);
    throw new FormatError(
      `it ${rest ? `has ${inspect(rest)}` : "ends"} where ${expected} belongs. ` +
        `Only plain Python values are read, not expressions.`,
    );
  }
}
