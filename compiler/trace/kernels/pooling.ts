import { tf } from "../../tf.js";
import { apply, broadcast, counting, filled, reduce, reshape } from "../../graph/index.js";
import type { View } from "../../graph/index.js";
import { div, select } from "./formulas.js";
import { typed, type Lowerings } from "./lowering.js";
import { sumWindows, windowShape, windowsOf, type Geometry } from "./windows.js";

const WITHIN_WINDOW = [3, 4];

export function geometry(
  x: Pick<View, "shape">,
  { filterSize, strides, pad, dimRoundingMode }: tf.MaxPoolAttrs,
): Geometry {
  const shape = [...x.shape] as [number, number, number, number];
  return tf.backend_util.computePool2DInfo(shape, filterSize, strides, 1, pad, dimRoundingMode);
}

/** A pooled image, shaped to broadcast over its windows. */
function perWindow(y: View, g: Geometry): View {
  return reshape(y, [...g.outShape.slice(0, 3), 1, 1, g.inChannels]);
}

export const POOLING_KERNELS: Lowerings = {
  MaxPool({ x }, attrs: tf.MaxPoolAttrs) {
    const g = geometry(x, attrs);
    return typed(
      reshape(reduce("max", windowsOf(x, g, -Infinity), WITHIN_WINDOW), g.outShape),
      x.dtype,
    );
  },
  MaxPoolGrad({ dy, input, output }, attrs: tf.MaxPoolGradAttrs) {
    const g = geometry(input, attrs);
    // Only the first of equal maxima gets the gradient; after a ReLU, ties are common.
    const count = g.filterHeight * g.filterWidth;
    const positions = reshape(counting(count), [g.filterHeight, g.filterWidth, 1]);
    const isMax = apply("equal", windowsOf(input, g, -Infinity), perWindow(output, g));
    const first = reduce("min", select(isMax, positions, count), WITHIN_WINDOW);
    const windows = select(apply("equal", positions, first), perWindow(dy, g), 0);
    return typed(sumWindows(broadcast(windows, windowShape(g)), g), "float32");
  },

  AvgPool({ x }, attrs: tf.AvgPoolAttrs) {
    const g = geometry(x, attrs);
    const total = (images: View, of: Geometry): View =>
      reduce("add", windowsOf(images, of), WITHIN_WINDOW);
    // Padding does not count towards an average.
    const ones = filled(1, [1, g.inHeight, g.inWidth, 1]);
    return typed(
      reshape(div(total(x, g), total(ones, geometry(ones, attrs))), g.outShape),
      "float32",
    );
  },
  AvgPoolGrad({ dy, input }, attrs: tf.AvgPoolGradAttrs) {
    const g = geometry(input, attrs);
    // As in TF.js, whose gradient does count the padding.
    const share = div(perWindow(dy, g), g.filterHeight * g.filterWidth);
    return typed(sumWindows(broadcast(share, windowShape(g)), g), "float32");
  },
};
