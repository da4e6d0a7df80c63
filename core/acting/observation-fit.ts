import { sameShape, type Shape } from "../arrays.js";
import { isPlainBox } from "../spaces/entities.js";
import type { LeafSpace, Space } from "../spaces/index.js";

/** Bytes stay bytes and choices stay integers. Networks compute everything else in float32. */
export function slotDtype(space: LeafSpace): "uint8" | "float32" | "int32" {
  if (space.dtype === "uint8") return "uint8";
  return space.type === "Box" ? "float32" : "int32";
}

/** Whether a network built for one observation space can read the other. It never sees a Box's bounds. */
export function observationsFit(a: Space, b: Space): boolean {
  const fits = (x: LeafSpace, y: LeafSpace): boolean =>
    isPlainBox(x) && isPlainBox(y) ? slotDtype(x) === slotDtype(y) : x.equals(y);
  return (
    a.leaves.length === b.leaves.length &&
    a.leaves.every(({ path, space }, i) => {
      const other = b.leaves[i];
      return (
        path === other.path &&
        sameShape(axesOf(space), axesOf(other.space)) &&
        fits(space, other.space)
      );
    })
  );
}

/** The pixels of a grey image are in the same order whether its one channel is first or last. */
function axesOf({ shape }: LeafSpace): Shape {
  return shape.length === 3 && shape[0] === 1 && shape[2] > 1 ? [shape[1], shape[2], 1] : shape;
}
