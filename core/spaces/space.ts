import type { Dtype, Shape, TypedArray } from "../arrays.js";
import { Random } from "../random.js";
import type { Box } from "./box.js";
import type { Discrete } from "./discrete.js";
import type { MultiBinary } from "./multi-binary.js";
import type { MultiDiscrete } from "./multi-discrete.js";

/** A value as steady-rl hands it out: a number, a flat typed array, or a Dict or Tuple of those. */
export type SpaceValue = number | TypedArray | SpaceValue[] | { [key: string]: SpaceValue };

/** JSON has no infinities, so they are spelled out. */
export type BoundJson = number | "Infinity" | "-Infinity";

/** A space as plain data, as checkpoints and workers hold it. */
export type SpaceJson =
  | {
      type: "Box";
      shape: Shape;
      dtype: Dtype;
      low: BoundJson | BoundJson[];
      high: BoundJson | BoundJson[];
      whole?: true;
    }
  | { type: "Discrete"; n: number; start?: number }
  | { type: "MultiDiscrete"; nvec: readonly number[] }
  | { type: "MultiBinary"; n: number }
  | { type: "Entities"; entity: SpaceJson; max: number }
  | { type: "Dict"; spaces: Record<string, SpaceJson> }
  | { type: "Tuple"; spaces: SpaceJson[] };

/** A space whose values fit one typed array. Each has `shape`, `size` and `dtype`. */
export type LeafSpace = Box | Discrete | MultiDiscrete | MultiBinary;

/** One part of a space that has no parts of its own, and where it lies. */
export interface Leaf {
  /** Dict keys and Tuple positions joined by dots; empty for a space that is itself a leaf. */
  readonly path: string;
  readonly space: LeafSpace;
}

/**
 * The set of valid observations or actions.
 *
 * Batches store values in *columns*: one typed array per leaf, with one row per value.
 * Tell spaces apart by `type`, not `instanceof`: a user's env may import another copy of steady-rl.
 */
export abstract class Space<Value = SpaceValue> {
  abstract readonly type: Exclude<SpaceJson["type"], "Entities">;
  abstract readonly leaves: readonly Leaf[];
  #random: Random | undefined;

  /** Makes `sample()` repeatable. */
  seed(seed: number): void {
    this.#random = new Random(seed, "space");
  }

  /** A random member of the space. */
  sample(random: Random = (this.#random ??= new Random())): Value {
    return this.draw(random);
  }

  abstract contains(value: unknown): boolean;

  /**
   * Copies `value` into `row` of the columns, of which this space's begin at `firstColumn`.
   * Throws a SpaceError if it cannot be stored faithfully. A Box's bounds are not enforced.
   */
  abstract write(
    value: unknown,
    columns: readonly TypedArray[],
    row: number,
    firstColumn?: number,
  ): void;

  /** A copy of the value in `row` of the columns. */
  abstract read(columns: readonly TypedArray[], row: number, firstColumn?: number): Value;

  abstract toJSON(): SpaceJson;

  abstract toString(): string;

  equals(other: Space<unknown>): boolean {
    return other === this || keyOf(this) === keyOf(other);
  }

  protected abstract draw(random: Random): Value;
}

/** Leaves out `whole`, which earlier files lack for the same env. */
function keyOf(space: Space<unknown>): string {
  return JSON.stringify(space).replaceAll(',"whole":true', "");
}

/** Whether a value is a space, also one from another copy of this package. */
export function isSpace(value: unknown): value is Space {
  const candidate = value as Partial<Space> | null | undefined;
  return typeof candidate?.write === "function" && Array.isArray(candidate.leaves);
}
