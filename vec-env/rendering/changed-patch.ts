import { asBuffer } from "../../host/node.js";
import type { Frame } from "../env.js";

/** A rectangle of a frame, with its pixels as RGBA. */
export interface Patch {
  left: number;
  top: number;
  width: number;
  height: number;
  rgba: Uint8Array;
}

/** The smallest rectangle that holds all that differs from `before`, and at least one pixel. */
export function changedPatch(frame: Frame, before: Uint8Array | undefined): Patch {
  const [left, top, right, bottom] = before
    ? changedBounds(frame, before)
    : [0, 0, frame.width - 1, frame.height - 1];
  const [width, height] = [right - left + 1, bottom - top + 1];
  const rgb = frame.data;
  const rgba = new Uint8Array(width * height * 4);
  for (let y = top, to = 0; y <= bottom; y++) {
    for (let x = left, from = (y * frame.width + left) * 3; x <= right; x++) {
      rgba[to++] = rgb[from++];
      rgba[to++] = rgb[from++];
      rgba[to++] = rgb[from++];
      rgba[to++] = 255;
    }
  }
  return { left, top, width, height, rgba };
}

function changedBounds({ width, height, data }: Frame, before: Uint8Array): number[] {
  const now = asBuffer(data);
  let [left, top, right, bottom] = [width, height, -1, -1];
  for (let y = 0; y < height; y++) {
    const start = y * width * 3;
    const end = start + width * 3;
    if (now.compare(before, start, end, start, end) === 0) continue;
    let first = start;
    let last = end - 1;
    while (now[first] === before[first]) first++;
    while (now[last] === before[last]) last--;
    left = Math.min(left, Math.floor((first - start) / 3));
    right = Math.max(right, Math.floor((last - start) / 3));
    top = Math.min(top, y);
    bottom = y;
  }
  return bottom < 0 ? [0, 0, 0, 0] : [left, top, right, bottom];
}
