import { ARRAY_TYPES, isFloat, isList, nestedShape } from "../arrays.js";
import type { Dtype, Shape, TypedArray } from "../arrays.js";
import { checkKnownOptions } from "../options/index.js";
import { SpaceError } from "../errors.js";
import { inspect } from "../inspect.js";
import type { Random } from "../random.js";
import { ArraySpace, checkCount } from "./array-space.js";
import type { BoundJson, Leaf, SpaceJson } from "./space.js";

/** One number for all elements, or one for each (flat or nested). */
export type Bound = number | ArrayLike<number> | readonly Bound[];

/** The options of `Box`. */
export interface BoxOptions {
  low: Bound;
  high: Bound;
  /** Images are `[height, width, channels]`. Defaults to the shape of `low` or `high`. */
  shape?: Shape;
  /** Defaults to `"float32"`. Use `"uint8"` for images. */
  dtype?: Dtype;
  /** Keeps floats to whole numbers, which is how a Box of NumPy's int64 actions is held. */
  whole?: boolean;
}

/** Arrays of numbers, each between a lower and an upper bound, which may be infinite. */
export class Box extends ArraySpace<TypedArray> {
  readonly type = "Box";
  readonly leaves: readonly Leaf[] = [{ path: "", space: this }];
  /** The bounds of each element, flat. */
  readonly low: TypedArray;
  readonly high: TypedArray;
  /** Whether its values are whole numbers, so that a policy's actions are rounded. */
  readonly isWhole: boolean;
  readonly #isFloat: boolean;

  constructor(options: BoxOptions) {
    super(resolveShape(options), resolveDtype(options));
    checkKnownOptions("A Box", options, ["low", "high", "shape", "dtype", "whole"], SpaceError);
    this.#isFloat = isFloat(this.dtype);
    this.isWhole = !this.#isFloat || options.whole === true;
    this.low = this.#resolveBound("low", options.low);
    this.high = this.#resolveBound("high", options.high);
    if (this.#isFloat && this.isWhole && ![...this.low, ...this.high].every(Number.isInteger)) {
      throw new SpaceError(`${this.toString()} needs bounds that are whole numbers too.`);
    }
    const wrong = this.low.findIndex((low, i) => !(low <= this.high[i]));
    if (wrong >= 0) {
      throw new SpaceError(
        `Element ${wrong} of a Box has low ${this.low[wrong]} and high ${this.high[wrong]}, ` +
          `but they must be numbers with low ≤ high.`,
      );
    }
  }

  /** Whether every bound is finite. */
  get isBounded(): boolean {
    return this.low.every(Number.isFinite) && this.high.every(Number.isFinite);
  }

  toJSON(): SpaceJson {
    const encode = (bound: number): BoundJson =>
      Number.isFinite(bound) ? bound : bound > 0 ? "Infinity" : "-Infinity";
    const [low, high] = [this.low, this.high].map((bounds) =>
      isUniform(bounds) ? encode(bounds[0]) : Array.from(bounds, encode),
    );
    const whole = this.#isFloat && this.isWhole && { whole: true as const };
    return { type: "Box", shape: this.shape, dtype: this.dtype, low, high, ...whole };
  }

  toString(): string {
    const round = (bound: number): number => Number(bound.toPrecision(7));
    const [low, high] = [this.low, this.high].map((bounds) =>
      inspect(isUniform(bounds) ? round(bounds[0]) : Array.from(bounds, round)),
    );
    const whole = this.#isFloat && this.isWhole ? "whole " : "";
    return `Box(${low}, ${high}, shape ${inspect(this.shape)}, ${whole}${this.dtype})`;
  }

  /** Uniform where bounded, exponential where bounded on one side, and normal otherwise. */
  protected drawElement(random: Random, index: number): number {
    const low = this.low[index];
    const high = this.high[index];
    if (this.isWhole) return low + random.integer(high - low + 1);
    if (Number.isFinite(low) && Number.isFinite(high)) return random.uniform(low, high);
    if (Number.isFinite(low)) return low - Math.log(random.uniform());
    return Number.isFinite(high) ? high + Math.log(random.uniform()) : random.normal();
  }

  protected inBounds(element: number, index: number): boolean {
    if (this.isWhole && !Number.isInteger(element)) return false;
    return element >= this.low[index] && element <= this.high[index];
  }

  protected override isStored(given: number, stored: number): boolean {
    return this.#isFloat || given === stored;
  }

  protected override copiesUnchecked(value: ArrayLike<unknown>): boolean {
    if (this.#isFloat) return ArrayBuffer.isView(value) && typeof value[0] === "number";
    // A canvas gives its pixels clamped.
    const isPixels = this.dtype === "uint8" && value instanceof Uint8ClampedArray;
    return isPixels || value instanceof ARRAY_TYPES[this.dtype];
  }

  protected describeElement(): string {
    return this.#isFloat ? "a number" : `a whole number that ${this.dtype} can hold`;
  }

  #resolveBound(name: string, bound: Bound): TypedArray {
    const bounds = new ARRAY_TYPES[this.dtype](this.size);
    const given = typeof bound === "number" ? [bound] : flatten(bound);
    const fits = (element: unknown, index: number): boolean => {
      if (typeof element !== "number") return false;
      bounds[index] = element;
      return this.isStored(element, bounds[index]);
    };
    if ((typeof bound !== "number" && given.length !== this.size) || !given.every(fits)) {
      throw new SpaceError(
        `A Box of shape ${inspect(this.shape)} was given ${name}: ${inspect(bound)}, but needs ` +
          `${this.describeElement()}, or an array of ${this.size} of them.`,
      );
    }
    return typeof bound === "number" ? bounds.fill(bound) : bounds;
  }
}

function flatten(bound: unknown): unknown[] {
  return isList(bound) ? Array.from(bound).flatMap(flatten) : [bound];
}

function isUniform(bounds: TypedArray): boolean {
  return bounds.every((bound) => bound === bounds[0]);
}

function resolveShape(options: BoxOptions): Shape {
  const bound = [options?.low, options?.high].find(isList);
  const shape: unknown = options?.shape ?? (bound && nestedShape(bound));
  if (!Array.isArray(shape)) {
    throw new SpaceError(
      `A Box was given ${inspect(options)} but needs bounds and a shape, ` +
        `as in new Box({ low: -1, high: 1, shape: [3] }).`,
    );
  }
  shape.forEach((length, axis) => checkCount(`Axis ${axis} of a Box's shape`, length));
  return shape as Shape;
}

function resolveDtype({ dtype = "float32" }: BoxOptions): Dtype {
  if (!Object.hasOwn(ARRAY_TYPES, dtype)) {
    throw new SpaceError(
      `A Box's dtype is ${inspect(dtype)} but must be one of ${Object.keys(ARRAY_TYPES).join(", ")}.`,
    );
  }
  return dtype;
}
