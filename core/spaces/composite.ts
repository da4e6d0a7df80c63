import type { TypedArray } from "../arrays.js";
import { SpaceError, messageOf } from "../errors.js";
import { inspect } from "../inspect.js";
import type { Random } from "../random.js";
import { Space, isSpace, type Leaf, type SpaceJson, type SpaceValue } from "./space.js";

/** What Dict and Tuple share: a value made of keyed parts, each in its own space. */
export abstract class CompositeSpace<Value> extends Space<Value> {
  readonly leaves: readonly Leaf[];
  /** The keys of the parts, in the order of their columns. */
  readonly keys: readonly string[];
  protected readonly parts: readonly Space[];

  protected constructor(entries: [string, Space][], example: string) {
    super();
    if (entries.length === 0 || !entries.every(([, part]) => isSpace(part))) {
      throw new SpaceError(`A Dict or Tuple needs one or more spaces, as in ${example}.`);
    }
    this.keys = entries.map(([key]) => key);
    this.parts = entries.map(([, part]) => part);
    this.leaves = entries.flatMap(([key, part]) =>
      part.leaves.map(({ path, space }) => ({ path: path ? `${key}.${path}` : key, space })),
    );
  }

  contains(value: unknown): boolean {
    return (
      this.#hasKeys(value) && this.parts.every((part, i) => part.contains(value[this.keys[i]]))
    );
  }

  write(value: unknown, columns: readonly TypedArray[], row: number, firstColumn = 0): void {
    if (!this.#hasKeys(value)) {
      throw new SpaceError(
        `${inspect(value)} does not fit ${this.toString()}, which needs exactly the parts ` +
          `${this.keys.join(", ")}.`,
      );
    }
    for (let i = 0, column = firstColumn; i < this.parts.length; i++) {
      try {
        this.parts[i].write(value[this.keys[i]], columns, row, column);
      } catch (error) {
        throw new SpaceError(`In part ${this.keys[i]}: ${messageOf(error)}`);
      }
      column += this.parts[i].leaves.length;
    }
  }

  read(columns: readonly TypedArray[], row: number, firstColumn = 0): Value {
    let column = firstColumn;
    return this.assemble(
      this.parts.map((part) => {
        const value = part.read(columns, row, column);
        column += part.leaves.length;
        return value;
      }),
    );
  }

  /** Builds a value from its parts, given in the order of `keys`. */
  abstract assemble(parts: SpaceValue[]): Value;

  protected draw(random: Random): Value {
    return this.assemble(this.parts.map((part) => part.sample(random)));
  }

  #hasKeys(value: unknown): value is Record<string, unknown> {
    if (typeof value !== "object" || value === null) return false;
    return Object.keys(value).length === this.keys.length && this.keys.every((key) => key in value);
  }
}

/** Named parts. Their columns are ordered by key, so the order of writing them does not matter. */
export class Dict extends CompositeSpace<Record<string, SpaceValue>> {
  readonly type = "Dict";
  readonly spaces: Readonly<Record<string, Space>>;

  constructor(spaces: Record<string, Space>) {
    const entries = Object.entries(spaces ?? {}).sort(([a], [b]) => (a < b ? -1 : 1));
    super(entries, "new Dict({ goal: new Discrete(4) })");
    this.spaces = Object.freeze(Object.fromEntries(entries));
  }

  assemble(parts: SpaceValue[]): Record<string, SpaceValue> {
    const value: Record<string, SpaceValue> = {};
    for (let i = 0; i < parts.length; i++) value[this.keys[i]] = parts[i];
    return value;
  }

  toJSON(): SpaceJson {
    const entries = this.keys.map((key, i) => [key, this.parts[i].toJSON()] as const);
    return { type: "Dict", spaces: Object.fromEntries(entries) };
  }

  toString(): string {
    return `Dict(${this.keys.map((key, i) => `${key}: ${this.parts[i].toString()}`).join(", ")})`;
  }
}

/** Parts in a fixed order. */
export class Tuple extends CompositeSpace<SpaceValue[]> {
  readonly type = "Tuple";
  readonly spaces: readonly Space[];

  constructor(spaces: readonly Space[]) {
    const entries = Array.isArray(spaces) ? Object.entries<Space>(spaces) : [];
    super(entries, "new Tuple([new Discrete(2), new Discrete(3)])");
    this.spaces = this.parts;
  }

  assemble(parts: SpaceValue[]): SpaceValue[] {
    return parts;
  }

  toJSON(): SpaceJson {
    return { type: "Tuple", spaces: this.parts.map((part) => part.toJSON()) };
  }

  toString(): string {
    return `Tuple(${this.parts.map((part) => part.toString()).join(", ")})`;
  }
}
