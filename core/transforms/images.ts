import type { LeafSpace } from "../spaces/index.js";

/** Whether the values are bytes of pixels, which buffers keep as such and networks divide by 255. */
export function isImage(space: LeafSpace): boolean {
  return (
    space.type === "Box" &&
    space.dtype === "uint8" &&
    space.shape.length === 3 &&
    space.low.every((low) => low === 0) &&
    space.high.every((high) => high === 255)
  );
}
