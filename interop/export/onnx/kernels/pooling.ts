import type { tf } from "../../../../compiler/tf.js";
import { range } from "../../../../compiler/graph/layout.js";
import { geometry } from "../../../../compiler/trace/kernels/pooling.js";
import { paddings, type Geometry } from "../../../../compiler/trace/kernels/windows.js";
import type { Name, OnnxBuilder } from "../onnx-builder.js";
import { padded, startsThenEnds } from "./shapes.js";
import type { Call, Translations } from "./translation.js";
import { channelsFirst, channelsLast, sliding, spread, withoutExtraColumns } from "./windows.js";

/** Below any pixel, but unlike −∞ it has a place that MaxPool reports. */
const FAR_BELOW = -3e38;

/** A value for each window, from the number of its pixels that lie on the image. */
function perWindow(g: OnnxBuilder, w: Geometry, value: (pixels: number) => number): Name {
  const overlap = (start: number, size: number, length: number): number =>
    Math.max(0, Math.min(length, start + size) - Math.max(0, start));
  const { top, left } = w.padInfo;
  const values = range(w.outHeight).flatMap((row) =>
    range(w.outWidth).map((column) =>
      value(
        overlap(row * w.strideHeight - top, w.filterHeight, w.inHeight) *
          overlap(column * w.strideWidth - left, w.filterWidth, w.inWidth),
      ),
    ),
  );
  return g.floats(values, [w.outHeight, w.outWidth, 1]);
}

/**
 * onnxruntime refuses padding as large as the window. Such an image is padded with `border`
 * beforehand, and `correct` then takes the padding out of the results.
 */
function pool(
  g: OnnxBuilder,
  op: string,
  x: Name,
  w: Geometry,
  border: number,
  correct: (y: Name) => Name,
): Name {
  const { pads, ...window } = sliding(w);
  const run = (images: Name, attributes: Partial<ReturnType<typeof sliding>>): Name =>
    withoutExtraColumns(g, channelsLast(g, g.op(op, [channelsFirst(g, images)], attributes)), w);
  if (pads.every((size, i) => size < window.kernel_shape[i % 2])) return run(x, sliding(w));
  return correct(run(padded(g, x, startsThenEnds(paddings(w)), border), window));
}

export const POOLING: Translations = {
  MaxPool(g, { inputs, attrs, shapes }: Call<tf.MaxPoolAttrs>) {
    const w = geometry({ shape: shapes.x }, attrs);
    return pool(g, "MaxPool", inputs.x, w, FAR_BELOW, (y) =>
      g.op("Add", [y, perWindow(g, w, (pixels) => (pixels > 0 ? 0 : -Infinity))]),
    );
  },
  MaxPoolGrad(g, { inputs, attrs, shapes, results }: Call<tf.MaxPoolGradAttrs>) {
    const w = geometry({ shape: shapes.input }, attrs);
    const { kernel_shape, strides } = sliding(w);
    const [, [top, bottom], [left, right]] = paddings(w);
    const images = channelsFirst(
      g,
      padded(g, inputs.input, startsThenEnds(paddings(w)), FAR_BELOW),
    );
    const [, places] = g.ops("MaxPool", [images], { kernel_shape, strides }, 2);
    const shape = [
      results[0][0],
      w.inChannels,
      top + w.inHeight + bottom,
      left + w.inWidth + right,
    ];
    const flat = [
      g.expand(0, shape),
      withoutExtraColumns(g, channelsLast(g, places), w),
      inputs.dy,
    ].map((x) => g.reshape(x, [-1]));
    const sums = channelsLast(
      g,
      g.reshape(g.op("ScatterElements", flat, { reduction: "add" }), shape),
    );
    return g.slice(g.slice(sums, 1, top, top + w.inHeight), 2, left, left + w.inWidth);
  },

  AvgPool(g, { inputs, attrs, shapes }: Call<tf.AvgPoolAttrs>) {
    const w = geometry({ shape: shapes.x }, attrs);
    return pool(g, "AveragePool", inputs.x, w, 0, (y) =>
      g.op("Div", [y, perWindow(g, w, (pixels) => pixels / (w.filterHeight * w.filterWidth))]),
    );
  },
  AvgPoolGrad(g, { inputs, attrs, shapes }: Call<tf.AvgPoolGradAttrs>) {
    const w = geometry({ shape: shapes.input }, attrs);
    const taps = w.filterHeight * w.filterWidth;
    return spread(g, inputs.dy, g.expand(1 / taps, [taps * w.inChannels]), w, w.inChannels);
  },
};
