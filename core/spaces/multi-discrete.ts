import { isList } from "../arrays.js";
import { SpaceError } from "../errors.js";
import { inspect } from "../inspect.js";
import type { Random } from "../random.js";
import { ArraySpace, checkCount } from "./array-space.js";
import type { Leaf, SpaceJson } from "./space.js";

/** Several choices at once: element `i` is an integer from 0 to `nvec[i]` − 1. */
export class MultiDiscrete extends ArraySpace<Int32Array> {
  readonly type = "MultiDiscrete";
  readonly leaves: readonly Leaf[] = [{ path: "", space: this }];
  readonly nvec: readonly number[];

  constructor(nvec: ArrayLike<number>) {
    if (!isList(nvec) || nvec.length === 0) {
      throw new SpaceError(
        `A MultiDiscrete space was given ${inspect(nvec)} but needs the size of each choice, ` +
          `as in new MultiDiscrete([2, 3]).`,
      );
    }
    super([nvec.length], "int32");
    this.nvec = Object.freeze(Array.from(nvec));
    this.nvec.forEach((n, i) => checkCount(`Size ${i} of a MultiDiscrete space`, n));
  }

  toJSON(): SpaceJson {
    return { type: "MultiDiscrete", nvec: this.nvec };
  }

  toString(): string {
    return `MultiDiscrete(${inspect(this.nvec)})`;
  }

  protected drawElement(random: Random, index: number): number {
    return random.integer(this.nvec[index]);
  }

  protected inBounds(element: number, index: number): boolean {
    return element >= 0 && element < this.nvec[index];
  }

  protected describeElement(index: number): string {
    return `a whole number from 0 to ${this.nvec[index] - 1}`;
  }
}
