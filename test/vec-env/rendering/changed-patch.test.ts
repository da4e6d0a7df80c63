import { expect, test } from "vitest";
import { changedPatch } from "../../../vec-env/rendering/changed-patch.js";

const black = () => ({ width: 4, height: 3, data: new Uint8Array(36) });

test("a patch covers every changed pixel and no more", () => {
  const frame = black();
  frame.data[(1 * 4 + 2) * 3 + 2] = 7; // Blue at x 2, y 1.
  frame.data[(2 * 4 + 1) * 3] = 9; // Red at x 1, y 2.
  expect(changedPatch(frame, black().data)).toEqual({
    ...{ left: 1, top: 1, width: 2, height: 2 },
    rgba: Uint8Array.of(0, 0, 0, 255, 0, 0, 7, 255, 9, 0, 0, 255, 0, 0, 0, 255),
  });
});

test("the first frame is whole, and one that stands still is a single pixel", () => {
  expect(changedPatch(black(), undefined)).toMatchObject({ width: 4, height: 3 });
  expect(changedPatch(black(), black().data)).toMatchObject({ width: 1, height: 1 });
});
