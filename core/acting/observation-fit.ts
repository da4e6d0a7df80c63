import type { LeafSpace, Space } from "../spaces/index.js";
import { sameLayout } from "../transforms/leaves.js";

/** Bytes stay bytes and choices stay integers. Networks compute everything else in float32. */
export function slotDtype(space: LeafSpace): "uint8" | "float32" | "int32" {
  if (space.dtype === "uint8") return "uint8";
  return space.type === "Box" ? "float32" : "int32";
}

/** Whether a network built for one observation space can read the other. It never sees a Box's bounds. */
export function observationsFit(a: Space, b: Space): boolean {
  const fits = (x: LeafSpace, y: LeafSpace): boolean =>
    x.type === "Box" && y.type === "Box" ? slotDtype(x) === slotDtype(y) : x.equals(y);
  return sameLayout(a, b) && a.leaves.every(({ space }, i) => fits(space, b.leaves[i].space));
}
