import { isFloat, type Box } from "../../core/index.js";
import type { Env } from "../env.js";
import { partName, type Findings } from "./findings.js";

/** No image has fewer rows or columns, or more channels. */
const IMAGE_SIDE = 16;

/** Warns of spaces that are valid but that agents learn poorly from. */
export function checkSpaces(
  { observationSpace, actionSpace }: Pick<Env, "observationSpace" | "actionSpace">,
  findings: Findings,
): void {
  for (const { path, space } of observationSpace.leaves) {
    if (space.type === "Box" && space.shape.length === 3) {
      checkImage(space, partName("observationSpace", path), findings);
    }
  }
  for (const { path, space } of actionSpace.leaves) {
    if (space.type === "Box") checkActions(space, partName("actionSpace", path), findings);
  }
}

function checkImage(box: Box, name: string, findings: Findings): void {
  const [first, middle, last] = box.shape;
  if (middle < IMAGE_SIDE) return;
  if (first <= 4 && last >= IMAGE_SIDE) {
    findings.warn(
      `${name} order`,
      `${name} has the shape [${box.shape.join(", ")}], which looks like an image with its channels ` +
        `first. Images are [height, width, channels].`,
    );
  }
  if (box.dtype !== "uint8" && box.high.every((high) => high === 255)) {
    findings.warn(
      `${name} dtype`,
      `${name} looks like an image from 0 to 255 but has the dtype ${box.dtype}. ` +
        `Give it dtype: "uint8", so that policies scale it and buffers stay small.`,
    );
  }
}

function checkActions(box: Box, name: string, findings: Findings): void {
  const warn = (advice: string): void =>
    findings.warn(name, `${name} is ${box.toString()}. ${advice}`);
  if (!isFloat(box.dtype)) {
    warn(
      "Its actions are rounded; for a few whole numbers, Discrete or MultiDiscrete learns better.",
    );
  } else if (!box.isBounded) {
    warn("Give it finite bounds: actions are clipped or scaled to them.");
  }
}
