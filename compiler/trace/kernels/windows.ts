import type { Shape } from "../../../core/arrays.js";
import type { tf } from "../../tf.js";
import { overlapAdd, pad, rowMajor, slice, type Layout, type View } from "../../graph/index.js";

/** The geometry of a convolution or a pooling, as TF.js works it out. */
export type Geometry = tf.backend_util.Conv2DInfo;

/** `[batch, outHeight, outWidth, filterHeight, filterWidth, channels]`. */
export function windowShape(g: Geometry): Shape {
  return [g.batchSize, g.outHeight, g.outWidth, g.filterHeight, g.filterWidth, g.inChannels];
}

/** Every window of `[batch, height, width, channels]` images, as a view. */
export function windowsOf(images: View, geometry: Geometry, border = 0): View {
  return slide(pad(images, paddings(geometry), border), geometry);
}

/** The reverse of `windowsOf`: sums each window into the pixels that it covers. */
export function sumWindows(windows: View, g: Geometry): View {
  const borders = paddings(g);
  const shape = [g.batchSize, g.inHeight, g.inWidth, g.inChannels].map(
    (length, axis) => length + borders[axis][0] + borders[axis][1],
  );
  const padded = overlapAdd(windows, slide(rowMajor(shape), g), shape);
  return slice(slice(padded, 1, g.padInfo.top, g.inHeight), 2, g.padInfo.left, g.inWidth);
}

function slide<L extends Layout>(images: L, g: Geometry): L {
  const [image, row, column, channel] = images.strides;
  const between = [row * g.strideHeight, column * g.strideWidth];
  const within = [row * g.dilationHeight, column * g.dilationWidth];
  return { ...images, shape: windowShape(g), strides: [image, ...between, ...within, channel] };
}

/** Just enough for the last window: rounding up can reach past TF.js's own padding. */
export function paddings(g: Geometry): number[][] {
  const { top, left } = g.padInfo;
  const bottom = (g.outHeight - 1) * g.strideHeight + g.effectiveFilterHeight - top - g.inHeight;
  const right = (g.outWidth - 1) * g.strideWidth + g.effectiveFilterWidth - left - g.inWidth;
  return [
    [0, 0],
    [top, Math.max(0, bottom)],
    [left, Math.max(0, right)],
    [0, 0],
  ];
}
