import type { LeafSpace, Space } from "../../core/spaces/index.js";
import { sameLayout } from "../../core/transforms/leaves.js";
import { slotDtype } from "./input-slots.js";

/** Whether a network built for one observation space can read the other. It never sees a Box's bounds. */
export function observationsFit(a: Space, b: Space): boolean {
  const fits = (x: LeafSpace, y: LeafSpace): boolean =>
    x.type === "Box" && y.type === "Box" ? slotDtype(x) === slotDtype(y) : x.equals(y);
  return sameLayout(a, b) && a.leaves.every(({ space }, i) => fits(space, b.leaves[i].space));
}
