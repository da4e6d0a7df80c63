import type { Random } from "../random.js";
import { ArraySpace, checkCount } from "./array-space.js";
import type { Leaf, SpaceJson } from "./space.js";

/** `n` switches, each 0 or 1. */
export class MultiBinary extends ArraySpace<Uint8Array> {
  readonly type = "MultiBinary";
  readonly leaves: readonly Leaf[] = [{ path: "", space: this }];
  readonly n: number;

  constructor(n: number) {
    checkCount("The size of a MultiBinary space", n);
    super([n], "uint8");
    this.n = n;
  }

  toJSON(): SpaceJson {
    return { type: "MultiBinary", n: this.n };
  }

  toString(): string {
    return `MultiBinary(${this.n})`;
  }

  protected drawElement(random: Random): number {
    return random.integer(2);
  }

  protected inBounds(element: number): boolean {
    return element === 0 || element === 1;
  }

  protected describeElement(): string {
    return "0 or 1";
  }
}
