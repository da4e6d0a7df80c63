import type { Shape, TypedArray } from "../arrays.js";
import { checkKnownOptions } from "../options/index.js";
import { SpaceError } from "../errors.js";
import { inspect } from "../inspect.js";
import type { Random } from "../random.js";
import { checkCount } from "./array-space.js";
import { Space, type Leaf, type SpaceJson } from "./space.js";

/** The `n` integers from `start` (default 0) upwards. */
export class Discrete extends Space<number> {
  readonly type = "Discrete";
  readonly leaves: readonly Leaf[] = [{ path: "", space: this }];
  readonly shape: Shape = [];
  readonly size = 1;
  readonly dtype = "int32";
  readonly n: number;
  readonly start: number;

  constructor(n: number, options: { start?: number } = {}) {
    super();
    checkKnownOptions("A Discrete space", options, ["start"], SpaceError);
    const { start = 0 } = options;
    checkCount("The size of a Discrete space", n);
    if (start !== (start | 0) || start + n > 2 ** 31) {
      throw new SpaceError(
        `A Discrete space starts at ${inspect(start)}, but its values must be 32-bit integers.`,
      );
    }
    this.n = n;
    this.start = start;
  }

  contains(value: unknown): value is number {
    const index = Number.isInteger(value) ? (value as number) - this.start : -1;
    return index >= 0 && index < this.n;
  }

  write(value: unknown, columns: readonly TypedArray[], row: number, firstColumn = 0): void {
    if (!this.contains(value)) {
      throw new SpaceError(
        `${inspect(value)} is not in ${this.toString()}, which needs a whole number from ` +
          `${this.start} to ${this.start + this.n - 1}.`,
      );
    }
    columns[firstColumn][row] = value;
  }

  read(columns: readonly TypedArray[], row: number, firstColumn = 0): number {
    return columns[firstColumn][row];
  }

  toJSON(): SpaceJson {
    return { type: "Discrete", n: this.n, start: this.start };
  }

  toString(): string {
    return `Discrete(${this.n}${this.start === 0 ? "" : `, start ${this.start}`})`;
  }

  protected draw(random: Random): number {
    return this.start + random.integer(this.n);
  }
}
