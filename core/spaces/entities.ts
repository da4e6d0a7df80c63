import { isList, type TypedArray } from "../arrays.js";
import { SpaceError, messageOf } from "../errors.js";
import { inspect } from "../inspect.js";
import { COUNT, checkOptions, required } from "../options/index.js";
import type { Random } from "../random.js";
import { Box, type BoxOptions } from "./box.js";
import type { Space, SpaceJson } from "./space.js";

/**
 * A list of up to `max` things, such as the enemies in sight, whose order does not matter.
 *
 * It is stored, and handed out, as a Box of `max` rows: a 1 and then the entity, or a 0 and then
 * padding. `list` turns that back into a list.
 */
export class Entities extends Box {
  readonly entity: Box;
  readonly max: number;
  /** The column of one entity. */
  readonly #scratch: readonly Float32Array[];

  /** Networks scale each number of `entity` by its bounds, which must be finite. */
  constructor(entity: Box, options: { max: number }) {
    super(paddedBox(entity, options));
    this.entity = entity;
    this.max = options.max;
    this.#scratch = [new Float32Array(entity.size)];
  }

  /** The entities of a stored value, as views of it. */
  list(value: TypedArray): TypedArray[] {
    const width = this.shape[1];
    const starts = Array.from({ length: this.max }, (_, i) => i * width);
    return starts.filter((at) => value[at]).map((at) => value.subarray(at + 1, at + width));
  }

  override write(value: unknown, columns: readonly TypedArray[], row: number, first = 0): void {
    const { size, max, entity } = this;
    if (isList(value) && value.length === size && typeof value[0] === "number") {
      return super.write(value, columns, row, first);
    }
    if (!Array.isArray(value) || value.length > max) {
      const given = Array.isArray(value) ? `A list of ${value.length} entities` : inspect(value);
      throw new SpaceError(
        `${given} does not fit ${this.toString()}, which needs an array of at most ${max}. ` +
          `Raise max, or keep the ones that matter most.`,
      );
    }
    const out = columns[first];
    const [numbers] = this.#scratch;
    out.set(this.low, row * size);
    for (let i = 0, at = row * size; i < value.length; i++) {
      try {
        entity.write(value[i], this.#scratch, 0);
      } catch (error) {
        throw new SpaceError(`In entity ${i}: ${messageOf(error)}`);
      }
      out[at++] = 1;
      for (let k = 0; k < numbers.length; k++) out[at++] = numbers[k];
    }
  }

  override toJSON(): SpaceJson {
    return { type: "Entities", entity: this.entity.toJSON(), max: this.max };
  }

  override toString(): string {
    return `Entities(${this.entity.toString()}, max ${this.max})`;
  }

  protected override draw(random: Random): TypedArray {
    const value = new Float32Array(this.size);
    const length = random.integer(this.max + 1);
    this.write(
      Array.from({ length }, () => this.entity.sample(random)),
      [value],
      0,
    );
    return value;
  }
}

/** Whether a space is an `Entities`, also one from another copy of this package. */
export function isEntities(space: Space<unknown>): space is Entities {
  return "entity" in space;
}

/** Whether each element of a space means the same at every step, so that it can be scaled or stacked. */
export function isPlainBox(space: Space<unknown>): boolean {
  return space.type === "Box" && !isEntities(space);
}

function paddedBox(entity: Box, options: { max: number }): BoxOptions {
  if (entity?.type !== "Box" || !isPlainBox(entity) || !entity.isBounded) {
    throw new SpaceError(
      `Entities was given ${String(entity)} but needs a Box with finite bounds for one entity, as ` +
        `in new Entities(new Box({ low: -100, high: 100, shape: [2] }), { max: 16 }).`,
    );
  }
  checkOptions("Entities", options ?? {}, { max: required(COUNT) });
  const rows = (flag: number, bound: TypedArray): number[][] =>
    new Array<number[]>(options.max).fill([flag, ...bound]);
  return { low: rows(0, entity.low), high: rows(1, entity.high) };
}
