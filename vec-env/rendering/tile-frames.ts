import { EnvError, inspect } from "../../core/index.js";
import type { Frame } from "../env.js";

/** Whether `frame` is an RGB picture whose data fits its size. */
export function isFrame(frame: unknown): frame is Frame {
  const { width, height, data } = Object(frame) as Frame;
  const isSized = [width, height].every((length) => Number.isInteger(length) && length > 0);
  const isBytes = data instanceof Uint8Array || (data as unknown) instanceof Uint8ClampedArray;
  return isSized && isBytes && data.length === width * height * 3;
}

export function checkFrame(frame: unknown): asserts frame is Frame {
  if (!isFrame(frame)) {
    throw new EnvError(
      `${inspect(frame)} is not a frame. render() must return { width, height, data }, where ` +
        `data is a Uint8Array of height × width × 3 RGB values, without alpha.`,
    );
  }
}

/**
 * Lays frames out row by row on a nearly square grid. An env that drew nothing leaves its cell
 * black; if none drew, there is no picture.
 */
export function tileFrames(frames: readonly (Frame | void)[]): Frame | undefined {
  const drawn = frames.filter((frame): frame is Frame => frame !== undefined && frame !== null);
  if (drawn.length === 0) return undefined;
  drawn.forEach(checkFrame);

  const cellWidth = drawn.reduce((most, frame) => Math.max(most, frame.width), 0);
  const cellHeight = drawn.reduce((most, frame) => Math.max(most, frame.height), 0);
  const columns = Math.ceil(Math.sqrt(frames.length));
  const width = columns * cellWidth;
  const height = Math.ceil(frames.length / columns) * cellHeight;
  const data = new Uint8Array(width * height * 3);

  frames.forEach((frame, cell) => {
    if (!frame) return;
    const left = (cell % columns) * cellWidth;
    const top = Math.floor(cell / columns) * cellHeight;
    const rowBytes = frame.width * 3;
    for (let y = 0; y < frame.height; y++) {
      data.set(
        frame.data.subarray(y * rowBytes, (y + 1) * rowBytes),
        ((top + y) * width + left) * 3,
      );
    }
  });
  return { width, height, data };
}
