import { ARRAY_TYPES, isList, nestedShape, sizeOf } from "../arrays.js";
import type { Dtype, Shape, TypedArray } from "../arrays.js";
import { SpaceError } from "../errors.js";
import { inspect } from "../inspect.js";
import type { Random } from "../random.js";
import { Space } from "./space.js";

/** Elements in one value; an 8K RGB frame has 10⁸. */
const MAX_SIZE = 2 ** 27;
/** Below this length a loop is faster than the built-in copies. */
const SHORT = 32;

/** What Box, MultiDiscrete and MultiBinary share: values that are arrays of one shape and dtype. */
export abstract class ArraySpace<Value extends TypedArray> extends Space<Value> {
  readonly shape: Shape;
  /** Elements in one value. */
  readonly size: number;
  readonly dtype: Dtype;
  readonly #ArrayType: new (length: number) => TypedArray;

  protected constructor(shape: Shape, dtype: Dtype) {
    super();
    this.shape = Object.freeze([...shape]);
    this.size = sizeOf(shape);
    this.dtype = dtype;
    this.#ArrayType = ARRAY_TYPES[dtype];
    if (this.size > MAX_SIZE) {
      throw new SpaceError(
        `The shape ${inspect(shape)} has ${this.size} elements, but a space holds at most ${MAX_SIZE}.`,
      );
    }
  }

  contains(value: unknown): boolean {
    const row = this.#allocate();
    try {
      this.write(value, [row], 0);
    } catch (error) {
      if (error instanceof SpaceError) return false;
      throw error;
    }
    return row.every((element, index) => this.inBounds(element, index));
  }

  write(value: unknown, columns: readonly TypedArray[], row: number, firstColumn = 0): void {
    const { size } = this;
    const out = columns[firstColumn];
    const offset = row * size;
    const flat = isList(value) && value.length === size ? value : this.#flatten(value);
    if (size >= SHORT && this.copiesUnchecked?.(flat)) return out.set(flat as TypedArray, offset);

    for (let i = 0; i < size; i++) {
      const element = flat[i];
      if (typeof element !== "number") {
        return this.write(this.#flatten(value), columns, row, firstColumn);
      }
      out[offset + i] = element;
      if (!this.isStored(element, out[offset + i], i)) throw this.#badElement(value, element, i);
    }
  }

  read(columns: readonly TypedArray[], row: number, firstColumn = 0): Value {
    const { size } = this;
    const column = columns[firstColumn];
    if (size >= SHORT) return column.slice(row * size, (row + 1) * size) as Value;
    const value = this.#allocate();
    for (let i = 0; i < size; i++) value[i] = column[row * size + i];
    return value;
  }

  protected draw(random: Random): Value {
    const value = this.#allocate();
    for (let i = 0; i < value.length; i++) value[i] = this.drawElement(random, i);
    return value;
  }

  protected abstract drawElement(random: Random, index: number): number;

  protected abstract inBounds(element: number, index: number): boolean;

  /** Whether `write` accepts `given`, which its column turned into `stored`. */
  protected isStored(given: number, stored: number, index: number): boolean {
    return given === stored && this.inBounds(given, index);
  }

  /** Whether `write` may copy `value` without looking at its elements. */
  protected copiesUnchecked?(value: ArrayLike<unknown>): boolean;

  /** What an element must be, to end the sentence "… but must be". */
  protected abstract describeElement(index: number): string;

  #allocate(): Value {
    return new this.#ArrayType(this.size) as Value;
  }

  /** The slow path: nested arrays, booleans, a bare number, and every malformed value. */
  #flatten(value: unknown): number[] {
    const flat: number[] = [];
    const visit = (item: unknown, shape: Shape): void => {
      if (shape.length === 0) {
        if (typeof item !== "number" && typeof item !== "boolean") {
          throw this.#badElement(value, item, flat.length);
        }
        flat.push(Number(item));
      } else if (isList(item) && item.length === shape[0]) {
        const inner = shape.slice(1);
        for (let i = 0; i < item.length; i++) visit(item[i], inner);
      } else {
        throw this.#badShape(value);
      }
    };
    if (!isList(value)) visit(value, this.size === 1 ? [] : this.shape);
    else visit(value, isList(value[0]) ? this.shape : [this.size]);
    return flat;
  }

  #badShape(value: unknown): SpaceError {
    const given = isList(value) ? `has shape ${inspect(nestedShape(value))}` : "is not an array";
    return new SpaceError(
      `${inspect(value)} ${given}, but ${this.toString()} needs a flat array of length ` +
        `${this.size}${this.shape.length > 1 ? ` or nested arrays of shape ${inspect(this.shape)}` : ""}. ` +
        `Change the value or the space.`,
    );
  }

  #badElement(value: unknown, element: unknown, index: number): SpaceError {
    return new SpaceError(
      `Element ${index} of ${inspect(value)} is ${inspect(element)}, but in ${this.toString()} ` +
        `it must be ${this.describeElement(index)}.`,
    );
  }
}

/** Checks a size given to a space's constructor. */
export function checkCount(what: string, count: unknown): void {
  if (!Number.isInteger(count) || (count as number) < 1 || (count as number) >= 2 ** 31) {
    throw new SpaceError(`${what} is ${inspect(count)} but must be a whole number, 1 or more.`);
  }
}
